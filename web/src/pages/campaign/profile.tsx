import type { VNode } from "preact";
import type { ProfilePart, Profiles } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { Flame } from "../../charts/flame";
import * as format from "../../format";
import { Card, Empty, Notice, Sentence } from "../../ui/basics";
import { Loaded } from "../../ui/loaded";
import { Table } from "../../ui/table";
import { FunctionName, ProfileChange } from "../attempt/profile-change";
import type { TabProps } from "./tab";

const ROWS = 12;

function Part({ part }: { part: ProfilePart }): VNode {
  const { language, profiler, editable_share, functions, lines } = part;
  const hottest = [...functions].sort((one, other) => other.self - one.self).filter(({ self }) => self >= 0.005);
  return (
    <Card
      title={`Where the time goes: ${language}`}
      about={`From ${profiler}. ${format.percent(editable_share)} is in or beneath code that agents may edit, which is orange.`}
    >
      <Flame part={part} label={`Flame graph of ${language}`} />
      <div class="columns hot">
        <div>
          <Table
            label={`Hottest functions in ${language}`}
            rows={hottest.slice(0, ROWS)}
            columns={[
              { name: "Function", kind: "main", cell: (each) => <FunctionName of={each} /> },
              { name: "Own", kind: "number", cell: ({ self }) => format.percent(self) },
              { name: "With callees", kind: "number", cell: ({ total }) => format.percent(total) },
            ]}
          />
        </div>
        {lines.length > 0 && (
          <div>
            <Table
              label={`Hottest lines in ${language}`}
              rows={lines.slice(0, ROWS)}
              columns={[
                {
                  name: "Line",
                  kind: "main",
                  cell: ({ file, number, text }) => <FunctionName of={{ name: text, file: `${file}:${number}` }} />,
                },
                { name: "Share", kind: "number", cell: ({ share }) => format.percent(share) },
              ]}
            />
          </div>
        )}
      </div>
    </Card>
  );
}

export function ProfileTab({ campaign }: TabProps): VNode {
  const profiles = useQuery<Profiles>(`campaigns/${campaign.id}/profile`, { pollWhile: ({ profile }) => !profile });
  return (
    <Loaded query={profiles}>
      {(answer) => {
        const { profile } = answer;
        if (!profile)
          return (
            <Empty title="The champion has not been profiled yet">
              That happens between verdicts, while the campaign runs.
            </Empty>
          );
        return (
          <>
            {profile.note && (
              <Notice tone="plain" title={profile.parts.length > 0 ? "Something is missing" : "There is no profile"}>
                <Sentence text={profile.note} />.
              </Notice>
            )}
            {profile.parts.map((part) => (
              <Part key={`${campaign.champion} ${part.language}`} part={part} />
            ))}
            <ProfileChange key={answer.win} profiles={answer} />
          </>
        );
      }}
    </Loaded>
  );
}
