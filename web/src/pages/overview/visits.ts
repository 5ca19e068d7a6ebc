// What each campaign had reached when this browser last looked.

import type { Campaign } from "../../api/types";
import { countVerdicts } from "../../outcomes";
import { remembered } from "../../store";

// A look after a longer absence is a new visit.
const ABSENCE_MS = 30 * 60_000;

export interface Totals {
  verdicts: number;
  wins: number;
  dollars: number;
}

export interface Visit {
  time: number;
  totals: Partial<Record<number, Totals>>;
}

export const visits = remembered<{ previous?: Visit; present?: Visit }>("visits", {});

export function totalsSince(visit: Visit | undefined, campaign: Campaign): Totals {
  const before = visit?.totals[campaign.id];
  return {
    verdicts: Math.max(countVerdicts(campaign) - (before?.verdicts ?? 0), 0),
    wins: Math.max((campaign.counts.promoted ?? 0) - (before?.wins ?? 0), 0),
    dollars: Math.max(campaign.dollars - (before?.dollars ?? 0), 0),
  };
}

export function recordLook(campaigns: Campaign[]): void {
  const { previous, present } = visits.value;
  const time = Date.now();
  visits.set({
    previous: present && time - present.time > ABSENCE_MS ? present : previous,
    present: { time, totals: Object.fromEntries(campaigns.map((each) => [each.id, totalsSince(undefined, each)])) },
  });
}

export function markAsSeen(): void {
  const present = visits.value.present && { ...visits.value.present, time: Date.now() };
  visits.set({ previous: present, present });
}
