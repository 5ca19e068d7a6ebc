import type { VNode } from "preact";
import type { Line, ModelReturn, Page } from "../../api/types";
import { usePages, useQuery } from "../../api/use-query";
import * as format from "../../format";
import { AttemptNumber } from "../../ui/attempts";
import { Badge, Card } from "../../ui/basics";
import { Paged } from "../../ui/loaded";
import { type Column, Table } from "../../ui/table";
import type { TabProps } from "../campaign/tab";

const KINDS: Record<Line["kind"], string> = {
  champion: "From the champion",
  held: "From a held win",
  rewrite: "A rewrite",
  near_miss: "From a near miss",
  setback: "From a loss",
  valley: "From two losses",
  fresh: "A fresh approach",
};

const RETURNS: Column<Omit<ModelReturn, "model">>[] = [
  { name: "Sessions", kind: "number", cell: ({ sessions }) => format.count(sessions) },
  { name: "Cost", kind: "number", cell: ({ dollars }) => format.dollars(dollars) },
  { name: "Proven gain", kind: "number", cell: ({ gain }) => format.percent(gain) },
  { name: "For a dollar", kind: "number", cell: ({ gain_per_dollar }) => format.percent(gain_per_dollar) },
];

const LINES: Column<Line>[] = [
  {
    name: "Line",
    kind: "main",
    cell: ({ id, kind, reason }) => (
      <>
        <span class="id">{id}</span> {KINDS[kind]}
        {reason && <div class="faint">{format.capitalised(reason)}</div>}
      </>
    ),
  },
  {
    name: "State",
    cell: ({ state, tip }) => (
      <span class="whole">
        <Badge tone={({ open: "busy", won: "win", closed: "plain" } as const)[state]}>{state}</Badge>{" "}
        {tip && <AttemptNumber id={tip} />}
      </span>
    ),
  },
  ...RETURNS,
];

export function ModelReturnsCard({ campaign }: TabProps): VNode | null {
  const models = useQuery<Page<ModelReturn>>(`campaigns/${campaign.id}/models`).answer?.items;
  if (!models?.length) return null;
  return (
    <Card
      title="What each model brings"
      about="A worker that has several models gives most sessions to the one that proves most gain for a dollar."
    >
      <Table
        label="Models"
        rows={models}
        columns={[{ name: "Model", kind: "main", cell: ({ model }) => model }, ...RETURNS]}
      />
    </Card>
  );
}

export function LinesCard({ campaign }: TabProps): VNode | null {
  const open = useQuery<Page<Line>>(`campaigns/${campaign.id}/lines?open=true`).answer?.items;
  const ended = usePages<Line>(`campaigns/${campaign.id}/lines?open=false&limit=5`);
  if (!open?.length) return null;
  return (
    <Card
      title="Lines of search"
      about="Some sessions go on from an attempt that has not won. The judge still measures each against the champion."
    >
      <Paged pages={ended} empty={<Table label="Lines" rows={open} columns={LINES} />}>
        {(items) => <Table label="Lines" rows={[...open, ...items]} columns={LINES} />}
      </Paged>
    </Card>
  );
}
