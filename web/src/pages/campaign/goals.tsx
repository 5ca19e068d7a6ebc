import type { VNode } from "preact";
import type { Goal, Page } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { Badge, Card } from "../../ui/basics";
import { Loaded } from "../../ui/loaded";
import type { TabProps } from "./tab";

const TONES = { met: "win", unmet: "plain", flaky: "doubt", blocked: "held" } as const;

function GoalItem({ goal }: { goal: Goal }): VNode {
  return (
    <li>
      <div>
        <strong>{goal.name}</strong>
        {goal.about && <p class="prose">{goal.about}</p>}
        {goal.detail && <p class="faint small">The champion {goal.detail}.</p>}
        {goal.needs.length > 0 && <p class="faint small">Needs: {goal.needs.join(", ")}</p>}
      </div>
      <div class="row">
        {goal.held_out && <Badge tone="accent">held out</Badge>}
        <Badge tone={goal.state ? TONES[goal.state] : "busy"}>{goal.state ?? "not run yet"}</Badge>
      </div>
    </li>
  );
}

export function GoalsTab({ campaign }: TabProps): VNode {
  const goals = useQuery<Page<Goal>>(`campaigns/${campaign.id}/goals`);
  return (
    <Loaded query={goals}>
      {({ items }) => (
        <Card
          title={`${items.filter(({ state }) => state === "met").length} of ${items.length} goals are met`}
          about="A change is promoted when it meets a new goal, and keeps every met goal and every guard."
        >
          <ul class="items">
            {items.map((goal) => (
              <GoalItem key={goal.name} goal={goal} />
            ))}
          </ul>
        </Card>
      )}
    </Loaded>
  );
}
