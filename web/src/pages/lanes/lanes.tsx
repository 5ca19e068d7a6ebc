import type { VNode } from "preact";
import { send } from "../../api/live";
import { useIsOwner } from "../../api/status";
import type { Lane, Page, Session, Spending } from "../../api/types";
import { usePages, useQuery } from "../../api/use-query";
import * as format from "../../format";
import { FormButton } from "../../ui/actions";
import { AttemptNumber } from "../../ui/attempts";
import { Ago, Card, Empty } from "../../ui/basics";
import { Select } from "../../ui/form";
import { Loaded, Paged } from "../../ui/loaded";
import { Table } from "../../ui/table";
import type { TabProps } from "../campaign/tab";
import { AddModel } from "../settings/models";
import { AgentFields } from "./agent-fields";
import { LaneCard } from "./lane-card";
import { LinesCard, ModelReturnsCard } from "./returns";
import { SessionBadge, tokensOf } from "./session";

const ROLES: [string, string][] = [
  ["worker", "Worker: proposes changes"],
  ["planner", "Planner: fills the idea queue"],
  ["supervisor", "Supervisor: steps in when lanes struggle"],
  ["auditor", "Auditor: reads large wins before they count"],
  ["drafter", "Drafter: writes a better kit, for you to review"],
];

function Sessions({ campaign }: TabProps): VNode {
  const sessions = usePages<Session>(`campaigns/${campaign.id}/sessions?limit=10`);
  return (
    <Card title="Sessions">
      <Paged pages={sessions} empty={<Empty title="No agent has run yet" />}>
        {(items) => (
          <Table
            label="Sessions"
            rows={items}
            columns={[
              {
                name: "Session",
                kind: "main",
                cell: ({ id, task }) => (
                  <a class="clamp" href={`/sessions/${id}`}>
                    <span class="id">{id}</span> {format.capitalised(task)}
                  </a>
                ),
              },
              { name: "Lane", cell: ({ lane, role }) => `${lane}, ${role}` },
              {
                name: "Outcome",
                cell: (session) => (
                  <span class="whole">
                    <SessionBadge session={session} /> {session.attempt && <AttemptNumber id={session.attempt} />}
                  </span>
                ),
              },
              { name: "Cost", kind: "number", cell: ({ usage }) => format.dollars(usage.dollars) },
              { name: "Started", kind: "number", cell: ({ started }) => <Ago time={started} /> },
            ]}
          />
        )}
      </Paged>
    </Card>
  );
}

function SpendingCard({ campaign }: TabProps): VNode | null {
  const spending = useQuery<Spending>(`campaigns/${campaign.id}/spending`).answer;
  if (!spending?.items.length) return null;
  const cached =
    spending.cached_share === null ? "" : `; ${format.percent(spending.cached_share)} of the input came from a cache`;
  return (
    <Card title="Spending" about={`${format.dollars(spending.total.dollars)} in all${cached}.`}>
      <Table
        label="Spending"
        rows={spending.items}
        columns={[
          { name: "Role and model", kind: "main", cell: ({ role, model }) => `${format.capitalised(role)}, ${model}` },
          { name: "Calls", kind: "number", cell: ({ calls }) => format.count(calls) },
          { name: "Tokens", kind: "number", cell: (usage) => format.compact(tokensOf(usage)) },
          { name: "Cost", kind: "number", cell: ({ dollars }) => format.dollars(dollars) },
        ]}
      />
    </Card>
  );
}

export function LanesTab({ campaign }: TabProps): VNode {
  const path = `campaigns/${campaign.id}/lanes`;
  const lanes = useQuery<Page<Lane>>(path, { pollWhile: ({ items }) => items.length > 0 });
  const isOwner = useIsOwner();
  return (
    <>
      <div class="row spread">
        <p class="faint">A lane runs one agent after another, each in a sandbox of its own.</p>
        {isOwner && (
          <div class="row">
            <AddModel />
            <FormButton
              label="Add a lane"
              look="primary"
              submit="Add"
              onSubmit={(values) => send("POST", path, values)}
            >
              <Select name="role" label="Role" options={ROLES} />
              <AgentFields />
            </FormButton>
          </div>
        )}
      </div>
      <Loaded query={lanes}>
        {({ items }) => {
          if (items.length === 0)
            return <Empty title="No lane yet">Add one, and its agent starts on the goal at once.</Empty>;
          return (
            <div class="columns">
              {items.map((lane) => (
                <LaneCard key={lane.id} lane={lane} />
              ))}
            </div>
          );
        }}
      </Loaded>
      <Sessions campaign={campaign} />
      <LinesCard campaign={campaign} />
      <ModelReturnsCard campaign={campaign} />
      <SpendingCard campaign={campaign} />
    </>
  );
}
