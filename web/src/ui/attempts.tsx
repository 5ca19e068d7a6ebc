// An attempt, as every list shows it.

import type { ComponentChildren, VNode } from "preact";
import { send } from "../api/live";
import { useIsOwner } from "../api/status";
import type { Attempt } from "../api/types";
import * as format from "../format";
import { outcomeOf, toneOf } from "../outcomes";
import { Action, FormButton } from "./actions";
import { Badge } from "./basics";
import { Field } from "./form";

export function OutcomeBadge({ attempt }: { attempt: Attempt }): VNode {
  const outcome = outcomeOf(attempt);
  if (attempt.withdrawn || attempt.undone) return <Badge>{attempt.withdrawn ? "withdrawn" : "rolled back"}</Badge>;
  return <Badge tone={toneOf(outcome)}>{format.words(outcome)}</Badge>;
}

export function AttemptLink({ attempt }: { attempt: Attempt }): VNode {
  return (
    <a class="attempt-link" href={`/attempts/${attempt.id}`}>
      <span class="id">#{attempt.id}</span> {attempt.title}
    </a>
  );
}

export function AttemptNumber({ id }: { id: number }): VNode {
  return <a href={`/attempts/${id}`}>#{id}</a>;
}

/** Only a win's gain is proven, so only that is coloured. */
export function AttemptGain({ attempt }: { attempt: Attempt }): VNode {
  const stands = (attempt.verdict === "promoted" && !attempt.undone && !attempt.withdrawn) || attempt.state === "held";
  return <span class={stands ? "gain proven" : "gain"}>{format.gain(attempt.gain)}</span>;
}

export function AttemptItem({
  attempt,
  above,
  children,
}: {
  attempt: Attempt;
  above?: ComponentChildren;
  children?: ComponentChildren;
}): VNode {
  return (
    <li>
      <div>
        {above && <p class="above">{above}</p>}
        <AttemptLink attempt={attempt} />
        <p class="faint clamp">{attempt.reason}</p>
      </div>
      <div class="row">{children}</div>
    </li>
  );
}

export function Decision({ attempt }: { attempt: Attempt }): VNode | null {
  if (!useIsOwner() || attempt.state === "done") return null;
  const path = `attempts/${attempt.id}`;
  return (
    <>
      {attempt.state === "held" && (
        <Action
          label="Approve"
          look="primary"
          done={`Approved #${attempt.id}`}
          run={() => send("POST", `${path}/approve`)}
        />
      )}
      <FormButton
        label="Reject"
        title={`Reject #${attempt.id}`}
        about="It ends as forbidden. Agents will read your reason."
        done={`Rejected #${attempt.id}`}
        onSubmit={(values) => send("POST", `${path}/reject`, values)}
      >
        <Field name="reason" label="Reason" required />
      </FormButton>
    </>
  );
}
