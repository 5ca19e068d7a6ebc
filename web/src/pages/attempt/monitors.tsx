import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Page, Reading, Rule } from "../../api/types";
import { readPages, useQuery } from "../../api/use-query";
import { type Dot, type Guide, type Marks, spanOf } from "../../charts/marks";
import { Plot } from "../../charts/plot";
import * as format from "../../format";
import { Card } from "../../ui/basics";
import { Loaded } from "../../ui/loaded";

const MOST_PAGES = 20;

function traceMarks(readings: Reading[], min: number | null, max: number | null): Marks {
  const limits = Object.entries({ Minimum: min, Maximum: max }).flatMap(([label, at]): Guide[] =>
    at === null ? [] : [{ axis: "y", at, label, isLimit: true }],
  );
  const dots = readings.map(({ seconds, value, phase }): Dot => {
    const isBreach = value < (min ?? -Infinity) || value > (max ?? Infinity);
    const describe = (): string => `${format.value(value, "")} after ${format.duration(seconds)}, while ${phase}`;
    return { x: seconds, y: value, tone: isBreach ? "broken" : "busy", shape: isBreach ? "large" : "small", describe };
  });
  return {
    x: { span: [0, 1.02 * (readings.at(-1)?.seconds ?? 0) || 1], format: format.duration },
    y: {
      span: spanOf([...readings.map(({ value }) => value), ...limits.map(({ at }) => at)]),
      format: (value) => format.value(value, ""),
    },
    lines: [{ tone: "busy", points: readings.map(({ seconds, value }) => ({ x: seconds, y: value })) }],
    dots,
    guides: limits,
  };
}

function Traces({ page, rules }: { page: Page<Reading>; rules: Rule[] }): VNode | null {
  const traces = useMemo(
    () =>
      [...Map.groupBy(page.items, ({ monitor }) => monitor)].map(([name, readings]) => {
        const rule = rules.find((each) => each.role === "monitor" && each.name === name);
        return { name, marks: traceMarks(readings, rule?.min ?? null, rule?.max ?? null) };
      }),
    [page, rules],
  );
  if (traces.length === 0) return null;
  return (
    <div class="columns">
      {traces.map(({ name, marks }) => (
        <Card
          key={name}
          title={`Monitor: ${name}`}
          about={
            page.next
              ? `Of the first ${format.count(page.items.length)} readings.`
              : "Read through every phase, from the build on."
          }
        >
          <Plot label={`Readings of ${name}`} marks={marks} height={200} />
        </Card>
      ))}
    </div>
  );
}

export function MonitorCards({ attempt, rules }: { attempt: number; rules: Rule[] }): VNode | null {
  const readings = useQuery<Page<Reading>>(`attempts/${attempt}/readings?limit=1000`, {
    isFixed: true,
    read: readPages(MOST_PAGES),
  });
  // Most kits have no monitor, so nothing stands in for one.
  if (!readings.answer && !readings.failure) return null;
  return <Loaded query={readings}>{(page) => <Traces page={page} rules={rules} />}</Loaded>;
}
