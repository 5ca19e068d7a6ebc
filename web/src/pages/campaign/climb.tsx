import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Climb, Rule } from "../../api/types";
import type { Query } from "../../api/use-query";
import type { Span } from "../../charts/marks";
import { type LegendEntry, Plot } from "../../charts/plot";
import * as format from "../../format";
import { Card, Choice, Empty } from "../../ui/basics";
import { Loaded } from "../../ui/loaded";
import { useAddressQuery } from "../../ui/page";
import { climbMarks, legendOf, tradeOffMarks } from "./climb-marks";
import { floorOf } from "./rules";
import type { TabProps } from "./tab";

function MetricChoice(props: {
  label: string;
  value: string;
  rules: Rule[];
  onChange: (name: string) => void;
}): VNode | null {
  const metrics = props.rules.filter(({ role }) => role !== "monitor");
  return metrics.length > 1 ? <Choice {...props} options={metrics.map(({ name }) => [name, name])} /> : null;
}

function ClimbChart({ climb }: { climb: Climb }): VNode {
  const [, setQuery] = useAddressQuery();
  const marks = useMemo(() => climbMarks(climb), [climb]);
  const zoom = ([from, to]: Span): void => {
    const first = Math.min(Math.max(Math.round(from), 1), climb.verdicts);
    setQuery({ first, last: Math.max(Math.round(to), first) });
  };
  const legend: LegendEntry[] = [
    ...legendOf(marks),
    { label: "Champion, with its last win's 95% interval", tone: "win", shape: "line" },
  ];
  if (climb.comparisons.length > 0)
    legend.push({ label: "Measured against the baseline", tone: "accent", shape: "diamond" });
  return (
    <>
      <Plot
        label={`The climb in ${climb.metric}: ${format.countOf(climb.wins.length, "promotion")} among verdicts ${climb.first} to ${climb.last}`}
        marks={marks}
        legend={legend}
        height={320}
        onZoom={zoom}
      />
      <p class="faint small">
        The line compounds the wins, so it is an estimate. A ring on the edge is off the scale, and a tick below the
        plot was never measured.
        {climb.step > 1 && ` Shown: every promotion, and one in ${format.count(climb.step)} of the other verdicts.`}
      </p>
    </>
  );
}

export function ClimbCard({ campaign, climb, rules }: TabProps & { climb: Query<Climb>; rules: Rule[] }): VNode {
  const [query, setQuery] = useAddressQuery();
  const shown = climb.answer;
  const recent = Math.max((shown?.verdicts ?? 0) - 199, 1);
  const actions = (
    <>
      {!shown && climb.failure ? (
        // A link may name a metric that the kit no longer has.
        <a href={`/campaigns/${campaign.id}`}>Reset the chart</a>
      ) : (query.first ?? query.last) ? (
        <button onClick={() => setQuery({ first: null, last: null })}>Show all</button>
      ) : (
        recent > 1 && <button onClick={() => setQuery({ first: recent })}>Last 200</button>
      )}
      {shown && (
        <MetricChoice
          label="Metric"
          value={shown.metric}
          rules={rules}
          onChange={(metric) => setQuery({ metric, second: null })}
        />
      )}
    </>
  );
  return (
    <Card
      title="The climb"
      about={
        shown && (
          <>
            Gain in {shown.metric} over {campaign.forked_from ? "the fork's start" : "the baseline"}; higher is better.{" "}
            <span class="wide-only">Drag across it to zoom.</span>
          </>
        )
      }
      actions={actions}
    >
      <Loaded query={climb}>
        {(answer) =>
          answer.verdicts > 0 ? (
            <ClimbChart climb={answer} />
          ) : (
            <Empty title="No verdict yet">
              Add an agent under <a href={`/campaigns/${campaign.id}/lanes`}>Lanes</a>, or send your own edits with{" "}
              <code>thermited submit</code>.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

export function TradeOffCard({ climb, rules }: { climb: Climb; rules: Rule[] }): VNode | null {
  const [, setQuery] = useAddressQuery();
  const second = rules.find(({ name }) => name === climb.second);
  const floor = second?.role === "guard" ? floorOf(second) : undefined;
  const marks = useMemo(() => tradeOffMarks(climb, floor), [climb, floor]);
  if (!climb.second || !marks.dots?.length) return null;
  const title = `${format.capitalised(climb.metric)} against ${climb.second}`;
  const others = rules.filter(({ name }) => name !== climb.metric);
  return (
    <Card
      title={title}
      about="Up and to the right is better in both. The line joins the champions."
      actions={
        <MetricChoice
          label="Second metric"
          value={climb.second}
          rules={others}
          onChange={(name) => setQuery({ second: name })}
        />
      }
    >
      <Plot label={title} marks={marks} legend={legendOf(marks)} height={280} />
    </Card>
  );
}
