import type { VNode } from "preact";
import { useRoute } from "preact-iso/router";
import { useStatus } from "../../api/status";
import type { AttemptDetail, Campaign, Standing } from "../../api/types";
import { useQuery } from "../../api/use-query";
import * as format from "../../format";
import { isWithJudge, toneOf } from "../../outcomes";
import { AttemptNumber } from "../../ui/attempts";
import { Ago, Badge, Card, Facts } from "../../ui/basics";
import { Loaded } from "../../ui/loaded";
import { describeCost, describeEnergy } from "../../ui/machines";
import { NotFound, PageHead } from "../../ui/page";
import { Clipped, Copyable, Fold } from "../../ui/text";
import { Transcript } from "../lanes/transcript";
import { DiffCard } from "./diff";
import { FiguresCard } from "./figures";
import { GoalsCard } from "./goals";
import { LogsCard } from "./logs";
import { MonitorCards } from "./monitors";
import { ProfileChangeCard } from "./profile-change";
import { SampleCards } from "./samples";
import { VerdictCard } from "./verdict";

/** These kinds have no logs, and their text is no hypothesis. */
const TEXT_TITLES: Partial<Record<AttemptDetail["kind"], string>> = {
  finding: "Finding",
  claim: "Quote",
  imported: "From the log",
};

function Provenance({ attempt }: { attempt: AttemptDetail }): VNode {
  const data = useStatus()?.data;
  const { id, commit, parent, repeats, rulings, use } = attempt;
  const champion = rulings.at(-1)?.champion;
  return (
    <Card title="Where and how">
      <Facts
        rows={{
          Machine: attempt.measured_on ?? attempt.machine,
          Device: attempt.device,
          Isolation: attempt.isolation,
          Disturbed:
            attempt.voided_blocks > 0 && `${format.countOf(attempt.voided_blocks, "block")} of samples taken again`,
          Energy: use && describeEnergy(use),
          Cost: use && describeCost(use),
          Method: attempt.method && format.capitalised(attempt.method),
          "False wins": attempt.false_win_rate
            ? `At most 1 in ${format.count(Math.round(1 / attempt.false_win_rate))} changes with no gain`
            : undefined,
          Layouts: attempt.layout_note
            ? `Not varied, since ${attempt.layout_note}`
            : attempt.layouts !== null && `${format.count(attempt.layouts)} for each side, drawn at random`,
          "As built": attempt.as_built.map(({ name, gain }) => `${name} ${format.gain(gain)}`).join(", "),
          Commit: commit && <code>{format.shortCommit(commit)}</code>,
          "Judged against": commit && champion && <code>{format.shortCommit(champion)}</code>,
          "Builds on": parent ? <AttemptNumber id={parent} /> : commit && "The first champion",
          Repeats: repeats && <AttemptNumber id={repeats} />,
          Submitted: format.moment(attempt.created),
          Judged: attempt.judged && format.moment(attempt.judged),
        }}
      />
      {commit && rulings.length > 0 && attempt.kind !== "repair" && (
        <>
          <p class="faint">On the daemon's machine, this judges the same two commits again, and records nothing:</p>
          <Copyable text={`thermited reproduce ${id}${data ? ` --data ${format.shellWord(data)}` : ""}`} />
        </>
      )}
      {rulings.length > 1 && (
        <Fold summary={`The judge's ${rulings.length} answers`}>
          <ul class="items">
            {rulings.map((ruling) => (
              <li key={ruling.id}>
                <div>
                  <p class="above">{format.moment(ruling.time)}</p>
                  <p>{ruling.reason}</p>
                </div>
                <Badge tone={toneOf(ruling.verdict)}>{format.words(ruling.verdict)}</Badge>
              </li>
            ))}
          </ul>
        </Fold>
      )}
    </Card>
  );
}

function Evidence({ attempt }: { attempt: AttemptDetail }): VNode {
  const { id, hypothesis, metrics, session } = attempt;
  const campaign = useQuery<Campaign>(`campaigns/${attempt.campaign}`, { isFixed: true }).answer;
  const rules = useQuery<Standing>(`campaigns/${attempt.campaign}/standing`, { isFixed: true }).answer?.rules ?? [];
  const ruling = attempt.rulings.at(-1)?.id;
  return (
    <>
      <PageHead
        title={attempt.title}
        above={
          <>
            <a href={`/campaigns/${attempt.campaign}`}>{campaign?.name ?? "Campaign"}</a> /{" "}
            {format.capitalised(attempt.kind === "change" ? "attempt" : format.words(attempt.kind))} #{id}, by{" "}
            {attempt.author}, <Ago time={attempt.created} />
          </>
        }
      />
      <VerdictCard attempt={attempt} />
      {hypothesis.trim() && (
        <Card title={TEXT_TITLES[attempt.kind] ?? "Hypothesis"}>
          <Clipped text={hypothesis.trim()} at={2000} show={(part) => <p class="prose">{part}</p>} />
        </Card>
      )}
      {attempt.commit && <DiffCard key={`${ruling} ${attempt.state === "held"}`} attempt={attempt} />}
      {attempt.goals_met !== null && <GoalsCard key={ruling} attempt={attempt} />}
      {metrics.length > 0 && <FiguresCard metrics={metrics} rules={rules} />}
      {attempt.verdict === "promoted" && <ProfileChangeCard attempt={attempt} />}
      {ruling && !(attempt.kind in TEXT_TITLES) && (
        <div key={ruling} class="stack">
          {metrics.length > 0 && <SampleCards attempt={attempt} />}
          <MonitorCards attempt={id} rules={rules} />
          <LogsCard path={`attempts/${id}/logs`} isFixed />
        </div>
      )}
      {session && (
        <Card title="Transcript" actions={<a href={`/sessions/${session}`}>Session {session}</a>}>
          <Transcript session={session} />
        </Card>
      )}
      <Provenance attempt={attempt} />
    </>
  );
}

function OneAttempt({ id }: { id: string }): VNode {
  const attempt = useQuery<AttemptDetail>(`attempts/${id}`, { pollWhile: isWithJudge });
  return <Loaded query={attempt}>{(answer) => <Evidence attempt={answer} />}</Loaded>;
}

export function AttemptPage(): VNode {
  const { id = "" } = useRoute().params;
  return /^\d+$/.test(id) ? <OneAttempt key={id} id={id} /> : <NotFound />;
}
