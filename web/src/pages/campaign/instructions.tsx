import type { VNode } from "preact";
import { send } from "../../api/live";
import { useIsOwner } from "../../api/status";
import type { Instruction } from "../../api/types";
import { usePages } from "../../api/use-query";
import { Action, FormButton } from "../../ui/actions";
import { AttemptNumber } from "../../ui/attempts";
import { Ago, Badge, Card, Empty, Facts } from "../../ui/basics";
import { Field } from "../../ui/form";
import { Paged } from "../../ui/loaded";
import { Clipped } from "../../ui/text";
import type { TabProps } from "./tab";

function InstructionItem({ instruction }: { instruction: Instruction }): VNode {
  const { id, kind, lane, text, author, cause, effect, in_force, session, attempt, created } = instruction;
  const isOwner = useIsOwner();
  return (
    <li>
      <div>
        <p class="above">
          From {author} to {lane === null ? "all lanes" : `lane ${lane}`}, <Ago time={created} />
        </p>
        <Clipped text={text} at={600} show={(part) => <p class="prose">{part}</p>} />
        <Facts
          rows={{
            Why: cause,
            Effect: effect,
            See: session && (
              <>
                <a href={`/sessions/${session}`}>Session {session}</a>
                {attempt && (
                  <>
                    , attempt <AttemptNumber id={attempt} />
                  </>
                )}
              </>
            ),
          }}
        />
      </div>
      <div class="row">
        <Badge tone={in_force ? "accent" : "plain"}>{in_force ? `${kind}, in force` : kind}</Badge>
        {isOwner && in_force && <Action label="Withdraw" run={() => send("DELETE", `instructions/${id}`)} />}
      </div>
    </li>
  );
}

export function InstructionsTab({ campaign }: TabProps): VNode {
  const path = `campaigns/${campaign.id}/instructions`;
  const instructions = usePages<Instruction>(`${path}?limit=30`);
  const addRule = useIsOwner() && (
    <FormButton
      label="Add a rule"
      look="primary"
      submit="Add"
      about="Every agent reads it at the start of each session, until it is withdrawn."
      onSubmit={(values) => send("POST", path, values)}
    >
      <Field name="text" label="Rule" kind="lines" required />
      <Field name="reason" label="Why, for the record" />
    </FormButton>
  );
  return (
    <Card
      title="The instruction record"
      about="All that you and the supervisor have told the agents, newest first."
      actions={addRule}
    >
      <Paged
        pages={instructions}
        empty={<Empty title="Nothing has been said yet">Rules for all lanes, and messages to one, appear here.</Empty>}
      >
        {(items) => (
          <ul class="items">
            {items.map((each) => (
              <InstructionItem key={each.id} instruction={each} />
            ))}
          </ul>
        )}
      </Paged>
    </Card>
  );
}
