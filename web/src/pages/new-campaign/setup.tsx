import type { VNode } from "preact";
import { send } from "../../api/live";
import type { KitSetup } from "../../api/types";
import * as format from "../../format";
import { Action } from "../../ui/actions";
import { Card, Notice, Sentence, Tile } from "../../ui/basics";
import { Fold, Output } from "../../ui/text";

function Outcome({ setup }: { setup: KitSetup }): VNode {
  const detail = <Sentence text={setup.detail} />;
  if (setup.state === "running")
    return (
      <Notice tone="busy" title="Checking…">
        {detail}
      </Notice>
    );
  if (setup.state === "checked")
    return (
      <Notice tone="win" title="The kit works">
        {detail}.
      </Notice>
    );
  return (
    <Notice tone="broken" title="The kit does not work yet">
      {detail}. Correct the commands above, and check it again.
    </Notice>
  );
}

export function SetupCard({ setup }: { setup: KitSetup }): VNode {
  const goal = setup.metrics.find(({ role }) => role === "goal");
  const noise = setup.noise.find(({ metric }) => metric === goal?.name);
  return (
    <Card
      title="2. The kit"
      actions={
        setup.state === "running" && <Action label="Cancel" run={() => send("POST", `kit-setups/${setup.id}/cancel`)} />
      }
    >
      <Outcome setup={setup} />
      {goal && noise && (
        <div class="tiles">
          <Tile label="One run takes" value={format.value(goal.champion, goal.unit)} />
          <Tile label="Noise" value={format.percent(noise.noise)} />
          <Tile label="Smallest gain it can find" value={format.percent(noise.detectable_gain)} />
        </div>
      )}
      {setup.holes.map((hole) => (
        <Notice key={hole} tone="doubt" title="An agent could cheat this kit">
          <Sentence text={hole} />.
        </Notice>
      ))}
      {setup.notes.length > 0 && (
        <ul class="notes">
          {setup.notes.map((note) => (
            <li key={note}>
              <Sentence text={note} />.
            </li>
          ))}
        </ul>
      )}
      {setup.manifest && setup.state !== "running" && (
        <Fold summary="The kit as it was written">
          <p class="faint">
            It is in <code>{setup.kit}</code>.
          </p>
          <Output text={setup.manifest} />
        </Fold>
      )}
    </Card>
  );
}
