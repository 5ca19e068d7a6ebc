import type { Attempt, Estimate, Metric } from "./api/types";

export const NOTHING = "–";

const whole = new Intl.NumberFormat("en");
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const fiveDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

type Units = [name: string, size: number][];
const TIMES: Units = [
  ["ns", 1e-9],
  ["µs", 1e-6],
  ["ms", 1e-3],
  ["s", 1],
  ["min", 60],
  ["h", 3600],
  ["d", 86400],
];
const SIZES: Units = [
  ["B", 1],
  ["KiB", 2 ** 10],
  ["MiB", 2 ** 20],
  ["GiB", 2 ** 30],
  ["TiB", 2 ** 40],
];
const ENERGIES: Units = [
  ["J", 1],
  ["Wh", 3600],
  ["kWh", 3.6e6],
];

function inUnits(amount: number, units: Units, digits = threeDigits): string {
  const [name, size] = units.findLast(([, each]) => Math.abs(amount) >= each) ?? units[0]!;
  return `${digits.format(amount / size)} ${name}`;
}

export const count = (amount: number): string => whole.format(amount);
export const compact = (amount: number): string => short.format(amount);
export const countOf = (amount: number, noun: string): string => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const duration = (seconds: number): string => (seconds === 0 ? "0 s" : inUnits(seconds, TIMES));
/** For a length of time that nobody compares closely. */
export const roughly = (seconds: number): string => (seconds < 1 ? "0 s" : inUnits(seconds, TIMES, tenths));
export const bytes = (amount: number): string => inUnits(amount, SIZES);
export const energy = (joules: number): string => inUnits(joules, ENERGIES);
export const power = (watts: number): string => `${threeDigits.format(watts)} W`;
export const speed = (tokens: number | null): string =>
  tokens === null ? NOTHING : `${threeDigits.format(tokens)} tokens/s`;
export const shortCommit = (commit: string): string => commit.slice(0, 8);
export const words = (name: string): string => name.replaceAll("_", " ");
export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export function dollars(amount: number): string {
  return amount > 0 && amount < 0.005 ? "<$0.01" : amount.toLocaleString("en", { style: "currency", currency: "USD" });
}

export function value(amount: number | null, unit: string): string {
  if (amount === null) return NOTHING;
  if (unit === "s") return duration(amount);
  return unit === "bytes" ? bytes(amount) : `${fiveDigits.format(amount)} ${unit}`.trim();
}

export function percent(fraction: number | null): string {
  if (fraction === null) return NOTHING;
  const size = Math.abs(fraction);
  if (size >= 10) return `${compact(Math.round(100 * fraction))}%`;
  return `${(100 * fraction).toFixed(size < 0.01 && size > 0 ? 2 : 1)}%`;
}

/** Positive is better, whichever way the metric runs. */
export function gain(fraction: number | null): string {
  return fraction === null ? NOTHING : `${fraction < 0 ? "−" : "+"}${percent(Math.abs(fraction))}`;
}

/** A goal list's own metric. It is a count, so a share of what was met before would mislead. */
export const isGoalCount = ({ name }: { name: string }): boolean => name === "goals_met";

export function attemptGain(attempt: Attempt): string {
  return attempt.goals_met === null ? gain(attempt.gain) : `${attempt.goals_met} of ${attempt.goals_listed} goals`;
}

export function metricGain(metric: Metric): string {
  if (!isGoalCount(metric)) return gain(metric.gain);
  const more = (metric.candidate ?? 0) - (metric.champion ?? 0);
  return `${more < 0 ? "−" : "+"}${countOf(Math.abs(more), "goal")}`;
}

export function gainTick(fraction: number): string {
  return Math.abs(fraction) < 1e-12
    ? "0%"
    : `${fraction < 0 ? "−" : "+"}${fiveDigits.format(100 * Math.abs(fraction))}%`;
}

export function interval({ low, high }: Estimate): string {
  if (low === null) return high === null ? "no bounds" : `at most ${gain(high)}`;
  if (high === null) return `at least ${gain(low)}`;
  return low === high ? "exact" : `${gain(low)} to ${gain(high)}`;
}

export function moment(time: string | number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function ago(time: string | number, now: number): string {
  const minutes = Math.floor((now - new Date(time).getTime()) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
