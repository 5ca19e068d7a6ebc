import type { VNode } from "preact";
import type { Model, Page, Serving } from "../../api/types";
import { useQuery } from "../../api/use-query";
import * as format from "../../format";
import type { Tone } from "../../outcomes";
import { Badge, Card } from "../../ui/basics";

const STATES: Record<Serving["state"], [string, Tone]> = {
  waiting: ["Waiting to load", "plain"],
  loading: ["Loading", "plain"],
  ready: ["Ready", "win"],
  unloaded: ["Unloaded until it is asked", "plain"],
  failed: ["Cannot be loaded", "broken"],
};

export function ServingState({ serving }: { serving: Serving }): VNode {
  const [label, tone] = STATES[serving.state];
  return <Badge tone={tone}>{label}</Badge>;
}

export function ServingSummary({ serving }: { serving: Serving }): VNode {
  const { devices, memory_bytes, decode_tps, running, queued } = serving;
  const facts = [
    devices && `on ${devices}`,
    memory_bytes !== null && format.bytes(memory_bytes),
    decode_tps !== null && format.speed(decode_tps),
    `${running} answering, ${queued} waiting`,
  ];
  return (
    <p class="faint">
      <ServingState serving={serving} /> {facts.filter(Boolean).join(" · ")}
    </p>
  );
}

export function ServedModelsCard(): VNode | null {
  const served = useQuery<Page<Model>>("models").answer?.items.filter(({ serving }) => serving) ?? [];
  if (served.length === 0) return null;
  return (
    <Card title="Served models" about="Open one to talk to it.">
      <ul class="items">
        {served.map(({ name, serving }) => (
          <li key={name}>
            <a href={`/models/${name}`}>{name}</a>
            {serving && <ServingSummary serving={serving} />}
          </li>
        ))}
      </ul>
    </Card>
  );
}
