import type { VNode } from "preact";
import type { Estimate } from "../api/types";
import * as format from "../format";

/** An interval against zero and, for a guard, against the loss that it allows. Better is to the right. */
export function IntervalBar({ estimate, floor }: { estimate: Estimate; floor?: number }): VNode | null {
  const { gain, low, high } = estimate;
  if (gain === null) return null;
  const reach = 1.15 * Math.max(...[gain, low ?? 0, high ?? 0, floor ?? 0, 0.01].map(Math.abs));
  const at = (fraction: number): number => 60 + (56 * fraction) / reach;
  const isOut = high !== null && high < (floor ?? 0);
  const tone = isOut ? "broken" : low !== null && low > 0 ? "win" : "plain";
  const label = `${format.gain(gain)}, ${format.interval(estimate)}${floor === undefined ? "" : `; the limit is ${format.gain(floor)}`}`;
  return (
    <svg class="interval-bar" data-tone={tone} viewBox="0 0 120 20" role="img" aria-label={label}>
      <title>{label}</title>
      <path class="track" d="M2 10H118M60 3V17" />
      {floor !== undefined && <path class="limit" d={`M${at(floor)} 2V18`} />}
      <path class="span" d={`M${at(low ?? -reach)} 10H${at(high ?? reach)}`} />
      <circle cx={at(gain)} cy="10" r="3.5" />
    </svg>
  );
}
