// What a chart shows, in the units of its axes.

import type { ComponentChildren } from "preact";
import type { Tone } from "../outcomes";

export type Span = [low: number, high: number];

export interface Dot {
  x: number;
  /** Null puts it on a strip below the plot. */
  y: number | null;
  tone: Tone;
  shape?: "small" | "large" | "ring" | "diamond";
  whisker?: Span;
  describe?: () => ComponentChildren;
  href?: string;
}

export interface Line {
  tone: Tone;
  points: { x: number; y: number; band?: Span }[];
}

export interface Guide {
  axis: "x" | "y";
  at: number;
  label?: string;
  isLimit?: boolean;
}

export interface Axis {
  span: Span;
  label?: string;
  format: (value: number) => string;
  isWhole?: boolean;
}

export interface Marks {
  x: Axis;
  y: Axis;
  dots?: Dot[];
  lines?: Line[];
  guides?: Guide[];
}

/** A span with some room that holds all of `needed`, and those of `wanted` that would not flatten the rest. */
export function spanOf(needed: number[], wanted: number[] = []): Span {
  const sorted = wanted.filter(Number.isFinite).sort((a, b) => a - b);
  // Where something else sets the scale, one in three may be an outlier.
  const tail = (needed.length > 1 ? Math.round : Math.floor)(sorted.length / 5);
  const core = [...needed.filter(Number.isFinite), ...sorted.slice(tail, sorted.length - tail)];
  if (core.length === 0) return [0, 1];
  const extent = (values: number[]): Span => [
    values.reduce((a, b) => Math.min(a, b)),
    values.reduce((a, b) => Math.max(a, b)),
  ];
  const [coreLow, coreHigh] = extent(core);
  const reach = 2 * (coreHigh - coreLow);
  const [low, high] = extent([
    ...core,
    ...sorted.filter((value) => value >= coreLow - reach && value <= coreHigh + reach),
  ]);
  const room = 0.08 * (high - low) || 0.05 * Math.abs(high) || 0.01;
  return [low - room, high + room];
}
