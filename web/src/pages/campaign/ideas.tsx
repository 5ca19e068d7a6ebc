import type { VNode } from "preact";
import { withQuery } from "../../api/client";
import { send } from "../../api/live";
import { useIsOwner } from "../../api/status";
import type { Idea } from "../../api/types";
import { usePages } from "../../api/use-query";
import { Action, FormButton } from "../../ui/actions";
import { AttemptNumber } from "../../ui/attempts";
import { Ago, Badge, Card, Choice, Empty } from "../../ui/basics";
import { Field } from "../../ui/form";
import { Paged } from "../../ui/loaded";
import { useAddressQuery } from "../../ui/page";
import { Clipped } from "../../ui/text";
import type { TabProps } from "./tab";

const TONES = { open: "accent", taken: "busy", tried: "plain", dropped: "plain" } as const;

function IdeaItem({ idea }: { idea: Idea }): VNode {
  const isOwner = useIsOwner();
  return (
    <li>
      <div>
        <strong>{idea.title}</strong>
        <Clipped text={idea.detail} at={400} show={(part) => <p class="prose">{part}</p>} />
        <p class="faint small">
          By {idea.author}, <Ago time={idea.created} />
          {idea.builds_on.map((id) => (
            <span key={id}>
              ; builds on <AttemptNumber id={id} />
            </span>
          ))}
          {idea.state === "taken" && `; lane ${idea.lane} has it`}
          {idea.attempt && (
            <>
              ; tried as <AttemptNumber id={idea.attempt} />
            </>
          )}
        </p>
      </div>
      <div class="row">
        <Badge tone={TONES[idea.state]}>{idea.state}</Badge>
        {isOwner && idea.state === "open" && <Action label="Drop" run={() => send("DELETE", `ideas/${idea.id}`)} />}
      </div>
    </li>
  );
}

export function IdeasTab({ campaign }: TabProps): VNode {
  const [{ state = "" }, setQuery] = useAddressQuery();
  const path = `campaigns/${campaign.id}/ideas`;
  const ideas = usePages<Idea>(withQuery(path, { state, limit: 30 }));
  const isOwner = useIsOwner();
  const actions = (
    <>
      <Choice
        label="State"
        value={state}
        options={[
          ["", "All"],
          ["open", "Open"],
          ["taken", "Taken"],
          ["tried", "Tried"],
          ["dropped", "Dropped"],
        ]}
        onChange={(value) => setQuery({ state: value })}
      />
      {isOwner && (
        <FormButton label="Add an idea" look="primary" submit="Add" onSubmit={(values) => send("POST", path, values)}>
          <Field name="title" label="Idea" required />
          <Field name="detail" label="Why it should help" kind="lines" />
        </FormButton>
      )}
    </>
  );
  return (
    <Card title="The idea queue" about="Each worker takes an open idea when it starts a session." actions={actions}>
      <Paged
        pages={ideas}
        empty={
          <Empty title="No ideas here">
            Add your own, or let a planner lane keep the queue filled. Without any, workers choose for themselves.
          </Empty>
        }
      >
        {(items) => (
          <ul class="items">
            {items.map((idea) => (
              <IdeaItem key={idea.id} idea={idea} />
            ))}
          </ul>
        )}
      </Paged>
    </Card>
  );
}
