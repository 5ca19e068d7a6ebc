import type { VNode } from "preact";
import type { AttemptDetail, ProfileFunction, ProfilePart, Profiles } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { Flame, keyOf, LEAST_CHANGE } from "../../charts/flame";
import * as format from "../../format";
import { Card } from "../../ui/basics";
import { Table } from "../../ui/table";

export function FunctionName({ of: { name, file } }: { of: { name: string; file: string } }): VNode {
  return (
    <>
      <code>{name}</code> <span class="faint">{file}</span>
    </>
  );
}

/** The largest fall first. */
function changesOf(before: ProfilePart, after: ProfilePart): { called: ProfileFunction; from: number; to: number }[] {
  const changes = new Map(before.functions.map((called) => [keyOf(called), { called, from: called.self, to: 0 }]));
  for (const called of after.functions)
    changes.set(keyOf(called), { called, from: changes.get(keyOf(called))?.from ?? 0, to: called.self });
  return [...changes.values()]
    .filter(({ from, to }) => Math.abs(to - from) >= LEAST_CHANGE)
    .sort((one, other) => one.to - one.from - (other.to - other.from));
}

export function ProfileChange({ profiles: { win, before, profile } }: { profiles: Profiles }): VNode | null {
  const earlier = before?.parts[0];
  const later = profile?.parts.find(({ language }) => language === earlier?.language);
  if (!earlier || !later) return null;
  const changes = changesOf(earlier, later);
  return (
    <Card
      title={`How #${win} changed the profile`}
      about="These are shares of a run, so when one falls, the others rise. Green functions fell, and yellow ones rose."
    >
      <div class="columns">
        <div class="stack">
          <h3>Before</h3>
          <Flame part={earlier} other={later} isEarlier label="Flame graph before" />
        </div>
        <div class="stack">
          <h3>After</h3>
          <Flame part={later} other={earlier} label="Flame graph after" />
        </div>
      </div>
      <div class="hot">
        {changes.length === 0 ? (
          <p class="faint">No function's share moved by {format.percent(LEAST_CHANGE)} of a run.</p>
        ) : (
          <Table
            label="Shares that changed"
            rows={changes}
            columns={[
              { name: "Function", kind: "main", cell: ({ called }) => <FunctionName of={called} /> },
              { name: "Before", kind: "number", cell: ({ from }) => format.percent(from) },
              { name: "After", kind: "number", cell: ({ to }) => format.percent(to) },
            ]}
          />
        )}
      </div>
    </Card>
  );
}

export function ProfileChangeCard({ attempt }: { attempt: AttemptDetail }): VNode | null {
  const profiles = useQuery<Profiles>(`campaigns/${attempt.campaign}/profile?attempt=${attempt.id}`).answer;
  return profiles ? <ProfileChange profiles={profiles} /> : null;
}
