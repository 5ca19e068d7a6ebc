import type { VNode } from "preact";
import type { Model } from "../../api/types";
import { Field, Select } from "../../ui/form";

const CACHES: [string, string][] = [
  ["f16", "16 bits"],
  ["q8", "8 bits, in about half the memory"],
];

export function ServedFields({ model }: { model?: Model }): VNode {
  return (
    <div class="fields">
      <Field name="name" label="Name" required initial={model?.name} readOnly={Boolean(model)} hint="Yours to choose" />
      <Field
        name="gguf"
        label="File"
        kind="code"
        required
        initial={model?.gguf}
        hint="A GGUF file on the daemon's machine"
      />
      <Field
        name="device"
        label="Devices"
        kind="code"
        initial={model?.device}
        hint="Such as cpu or gpu0,gpu1. Empty: the daemon chooses"
      />
      <Field
        name="context_tokens"
        label="Context, in tokens"
        kind="whole"
        initial={model?.context_tokens}
        hint="At first the file's own, up to 32,768"
      />
      <Field
        name="conversations"
        label="Conversations at once"
        kind="whole"
        required
        initial={model?.conversations ?? 4}
      />
      <Select name="kv_cache" label="Keys and values" initial={model?.kv_cache} options={CACHES} />
      <Field name="fallback" label="Fallback" initial={model?.fallback} hint="Another model's name, for agents" />
    </div>
  );
}
