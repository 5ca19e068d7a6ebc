import type { VNode } from "preact";
import { useLocation } from "preact-iso/router";
import { send } from "../../api/live";
import { useIsOwner } from "../../api/status";
import type { Attempt, AttemptDetail } from "../../api/types";
import * as format from "../../format";
import { outcomeOf, toneOf } from "../../outcomes";
import { Action, FormButton } from "../../ui/actions";
import { Decision } from "../../ui/attempts";
import { Notice, Sentence } from "../../ui/basics";
import { Field } from "../../ui/form";
import { Copyable } from "../../ui/text";

function BuildOnThis({ attempt: { id, campaign, title } }: { attempt: Attempt }): VNode {
  return (
    <FormButton
      label="Build on this"
      title={`Build on #${id}`}
      about="The next free worker starts from this attempt's code, with your idea."
      submit="Queue the idea"
      done="The idea is in the queue"
      onSubmit={(values) => send("POST", `campaigns/${campaign}/ideas`, { ...values, builds_on: id })}
    >
      <Field name="title" label="Idea" required initial={`Improve on: ${title}`.slice(0, 120)} />
      <Field name="detail" label="What to keep, and what to change" kind="lines" />
      <p class="faint">Or check its code out, to work on it yourself:</p>
      <Copyable text={`thermited checkout ${campaign} --attempt ${id}`} />
    </FormButton>
  );
}

function Actions({ attempt }: { attempt: Attempt }): VNode | null {
  const { route } = useLocation();
  if (!useIsOwner() || !attempt.commit) return null;
  const path = `attempts/${attempt.id}`;
  const isDone = attempt.state === "done";
  const stands = attempt.verdict === "promoted" && !attempt.undone;
  return (
    <div class="row">
      <Decision attempt={attempt} />
      {attempt.state === "queued" && (
        <Action label="Move up" done="It is next in its queue" run={() => send("POST", `${path}/move-up`)} />
      )}
      {isDone && !stands && (
        <Action
          label="Judge again"
          run={async () => route(`/attempts/${(await send<Attempt>("POST", `${path}/judge-again`)).id}`)}
        />
      )}
      <BuildOnThis attempt={attempt} />
      {stands && (
        <FormButton
          label="Withdraw"
          look="danger"
          title={`Withdraw #${attempt.id}`}
          about="The champion is rolled back to before it, and later wins are judged again."
          onSubmit={(values) => send("POST", `${path}/withdraw`, values)}
        >
          <Field name="reason" label="What is wrong with its evidence" required />
        </FormButton>
      )}
    </div>
  );
}

function Audit({ audit }: { audit: NonNullable<AttemptDetail["audit"]> }): VNode {
  const [tone, title] = (
    {
      waiting: ["held", "An auditor is to read it"],
      cleared: ["win", "The auditor cleared it"],
      objected: ["doubt", "The auditor objects"],
    } as const
  )[audit.state];
  return (
    <Notice tone={tone} title={title}>
      <Sentence text={audit.reason ?? audit.cause} />{" "}
      {audit.session && <a href={`/sessions/${audit.session}`}>Read its transcript</a>}
    </Notice>
  );
}

export function VerdictCard({ attempt }: { attempt: AttemptDetail }): VNode {
  const outcome = outcomeOf(attempt);
  const isVoid = attempt.undone || attempt.withdrawn !== null;
  return (
    <section class="card verdict" data-tone={isVoid ? "plain" : toneOf(outcome)} aria-label="Verdict">
      <header>
        <h2 aria-live="polite">
          {outcome === "held" ? "Won, and held" : format.capitalised(format.words(outcome))}
          {attempt.undone && ", then rolled back"}
        </h2>
        <Actions attempt={attempt} />
      </header>
      {attempt.reason && (
        <p class="reason">
          <Sentence text={attempt.reason} />
        </p>
      )}
      {attempt.waiting_for && <p class="faint">Waiting for {attempt.waiting_for}</p>}
      {attempt.withdrawn && (
        <Notice tone="doubt" title="Its evidence was withdrawn">
          {attempt.withdrawn}
        </Notice>
      )}
      {attempt.audit && <Audit audit={attempt.audit} />}
    </section>
  );
}
