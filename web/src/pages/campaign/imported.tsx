import type { VNode } from "preact";
import { send } from "../../api/live";
import { useIsOwner } from "../../api/status";
import type { ImportedRun, KeepAudit, KeepOutcome } from "../../api/types";
import { usePages, useQuery } from "../../api/use-query";
import * as format from "../../format";
import type { Tone } from "../../outcomes";
import { FormButton } from "../../ui/actions";
import { Badge, Card, Empty } from "../../ui/basics";
import { Field } from "../../ui/form";
import { Loaded, Paged } from "../../ui/loaded";
import { type Column, Table } from "../../ui/table";
import { Copyable } from "../../ui/text";
import type { TabProps } from "./tab";

const TONES: Record<KeepOutcome, Tone> = {
  real: "win",
  not_real: "loss",
  unproven: "doubt",
  unjudged: "plain",
  queued: "busy",
  baseline: "plain",
};

function Audited({ run: { outcome, audit } }: { run: ImportedRun }): VNode {
  if (!outcome) return <>unverified</>;
  const badge = <Badge tone={TONES[outcome]}>{format.words(outcome)}</Badge>;
  return audit ? <a href={`/attempts/${audit}`}>{badge}</a> : badge;
}

const COLUMNS: Column<ImportedRun>[] = [
  {
    name: "Run",
    kind: "main",
    cell: (run) => (
      <>
        <a href={`/attempts/${run.attempt}`}>{run.title}</a>
        {run.reason && <p class="faint small">{format.capitalised(run.reason)}</p>}
      </>
    ),
  },
  { name: "The log says", cell: (run) => format.words(run.status) },
  { name: "Its figure", kind: "number", cell: (run) => format.value(run.value, run.metric ?? "") },
  { name: "Our judge", cell: (run) => <Audited run={run} /> },
];

function AuditCard({ campaign }: TabProps): VNode {
  const path = `campaigns/${campaign.id}/keep-audit`;
  const audit = useQuery<KeepAudit>(path);
  const hasKit = campaign.mode === "measure" || campaign.mode === "goals";
  const actions = useIsOwner() && hasKit && (
    <FormButton label="Audit the keeps" look="primary" submit="Audit" onSubmit={(values) => send("POST", path, values)}>
      <Field
        name="repository"
        label="Repository"
        hint="Where their commits are, unless in the kit's project"
        kind="code"
      />
    </FormButton>
  );
  return (
    <Card title="Which keeps were real" about="An audit judges each keep against the one before." actions={actions}>
      <Loaded query={audit}>
        {(counts) => (
          <div class="row">
            <strong>{format.countOf(counts.keeps, "keep")}</strong>
            {(Object.keys(TONES) as KeepOutcome[])
              .filter((outcome) => counts[outcome] > 0)
              .map((outcome) => (
                <Badge key={outcome} tone={TONES[outcome]}>
                  {counts[outcome]} {format.words(outcome)}
                </Badge>
              ))}
          </div>
        )}
      </Loaded>
      {!hasKit && (
        <>
          <p class="faint">That needs a kit. In the project's folder:</p>
          <Copyable text="thermited kit init --out ../kit && thermited import LOG --kit ../kit --audit" />
        </>
      )}
    </Card>
  );
}

export function ImportedTab({ campaign }: TabProps): VNode {
  const runs = usePages<ImportedRun>(`campaigns/${campaign.id}/imported-runs?limit=50`);
  return (
    <>
      <AuditCard campaign={campaign} />
      <Card title="Imported runs" about="Another tool logged these figures. Our judge has not seen them.">
        <Paged pages={runs} empty={<Empty title="No runs were imported" />}>
          {(items) => <Table label="Imported runs" columns={COLUMNS} rows={items} />}
        </Paged>
      </Card>
    </>
  );
}
