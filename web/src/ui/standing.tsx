import type { VNode } from "preact";
import type { Campaign, Metric, Standing } from "../api/types";
import * as format from "../format";
import { Badge } from "./basics";

export function StateBadge({ campaign }: { campaign: Campaign }): VNode {
  if (campaign.blocked_by && campaign.state === "running") return <Badge tone="broken">blocked</Badge>;
  const tones = { running: "win", paused: "doubt", stopped: "plain", archived: "plain" } as const;
  return <Badge tone={tones[campaign.state]}>{campaign.state}</Badge>;
}

function GoalGain({ metric, winsSince }: { metric: Metric; winsSince: number }): VNode {
  const { name, unit, champion, candidate, low } = metric;
  const change = `${format.value(champion, unit)} → ${format.value(candidate, unit)}`;
  // A fraction of zero would mean nothing.
  const isFraction = champion !== 0;
  return (
    <div class="tile headline">
      <span class="label">
        Gain in {name} over the baseline
        {metric.self_reported && " (self-reported)"}
      </span>
      <strong class={low !== null && low > 0 ? "proven" : undefined}>
        {isFraction ? format.gain(metric.gain) : change}
      </strong>
      {isFraction && (
        <span class="faint">
          <span class="whole">{change},</span>{" "}
          <span class="whole">
            {low === metric.high && low !== null ? "" : "95% interval "}
            {format.interval(metric)}
          </span>
        </span>
      )}
      {winsSince > 0 && (
        <span class="faint">Measured before the last {winsSince === 1 ? "win" : format.countOf(winsSince, "win")}</span>
      )}
    </div>
  );
}

/** Each goal's gain over the baseline, as measured with the two side by side. */
export function GoalGains({ standing }: { standing: Standing }): VNode {
  const goals = standing.metrics.filter(({ role }) => role === "goal");
  if (goals.length > 0)
    return (
      <>
        {goals.map((goal) => (
          <GoalGain key={goal.name} metric={goal} winsSince={standing.wins_since} />
        ))}
      </>
    );
  return (
    <div class="tile headline">
      <span class="label">Gain over the baseline</span>
      <strong class="faint">{format.NOTHING}</strong>
      <span class="faint">{standing.wins_since > 0 ? "Not yet measured against it" : "No win yet"}</span>
    </div>
  );
}
