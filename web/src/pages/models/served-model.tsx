import type { VNode } from "preact";
import { useIsOwner } from "../../api/status";
import type { Model, Page, Serving } from "../../api/types";
import { useQuery } from "../../api/use-query";
import * as format from "../../format";
import { Card, Facts, Notice, Sentence, Tile } from "../../ui/basics";
import { Loaded } from "../../ui/loaded";
import { NotFound, PageHead } from "../../ui/page";
import { ChatCard } from "./chat";
import { ServingState } from "./serving";

function Served({ model, serving }: { model: Model; serving: Serving }): VNode {
  const isOwner = useIsOwner();
  return (
    <>
      <PageHead title={model.name} actions={isOwner && <a href={`/settings?model=${model.name}`}>Change</a>}>
        <ServingState serving={serving} /> {serving.devices && `on ${serving.devices}`}
      </PageHead>
      {serving.state === "failed" && (
        <Notice tone="broken">
          <Sentence text={serving.trouble ?? ""} />
        </Notice>
      )}
      {serving.has_tools === false && (
        <Notice tone="doubt">
          Its chat template does not show it any tools, so as an agent it will not edit code.
        </Notice>
      )}
      <div class="tiles">
        <Tile
          label="Memory"
          value={serving.memory_bytes === null ? format.NOTHING : format.bytes(serving.memory_bytes)}
        >
          {format.countOf(serving.conversations ?? model.conversations, "conversation")} of{" "}
          {format.count(model.context_tokens)} tokens
        </Tile>
        <Tile label="Writes" value={format.speed(serving.decode_tps)}>
          All replies together
        </Tile>
        <Tile label="Reads" value={format.speed(serving.prefill_tps)}>
          Of prompts
        </Tile>
        <Tile label="Queue" value={format.count(serving.queued)}>
          {serving.queued > 0 && !serving.has_devices
            ? "Its device is at other work"
            : `${serving.running} being answered`}
        </Tile>
      </div>
      {isOwner && <ChatCard key={model.name} model={model.name} />}
      <Card title="Details">
        <Facts
          rows={{
            File: <span class="mono">{model.gguf}</span>,
            Processor: serving.processor,
            "Clients' base URL": <span class="mono">{location.origin}/v1</span>,
            Restarts:
              serving.restarts > 0 &&
              `${serving.restarts}${serving.trouble ? `, last because ${serving.trouble}` : ""}`,
          }}
        />
      </Card>
    </>
  );
}

export function ServedModelPage({ name }: { name?: string }): VNode {
  const models = useQuery<Page<Model>>("models", { pollWhile: () => true });
  return (
    <Loaded query={models}>
      {({ items }) => {
        const model = items.find((each) => each.name === name);
        return model?.serving ? <Served model={model} serving={model.serving} /> : <NotFound />;
      }}
    </Loaded>
  );
}
