import type { VNode } from "preact";
import type { Lane, Model, Page } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { Field, Select } from "../../ui/form";
import { useChoice } from "../../ui/form-state";

const RUNTIMES: [string, string][] = [
  ["builtin", "Thermite's own agent"],
  ["claude", "Claude Code"],
  ["codex", "Codex"],
  ["opencode", "opencode"],
  ["pi", "pi"],
  ["command", "A shell command"],
  ["tuner", "The tuner, with no model"],
];

/** What runs in a lane: the fields `runtime`, and `model` or `command` where it takes one. */
export function AgentFields({ lane }: { lane?: Lane }): VNode {
  const models = useQuery<Page<Model>>("models").answer?.items;
  const [runtime, setRuntime] = useChoice(lane?.runtime ?? "builtin");
  const single = models?.map(({ name }) => name) ?? [];
  // A worker may have several, and code then shares its sessions among them.
  const mixes = [lane?.model ?? "", (lane?.role ?? "worker") === "worker" ? single.join(",") : ""].filter((mix) =>
    mix.includes(","),
  );
  const names = [...new Set([...single, ...mixes])].map((name): [string, string] => [
    name,
    name.includes(",") ? `Whichever pays best of ${name.replaceAll(",", ", ")}` : name,
  ]);
  return (
    <div class="fields">
      <Select name="runtime" label="Agent" initial={lane?.runtime} options={RUNTIMES} onChange={setRuntime} />
      {runtime === "tuner" ? (
        <p class="faint">
          It tries values for the kit's parameters whenever the queue is empty. It can only be a worker.
        </p>
      ) : runtime === "command" ? (
        <Field
          name="command"
          label="Command"
          kind="script"
          required
          initial={lane?.runtime === "command" ? lane.command : ""}
          hint="It runs again and again in a checkout. What it changes is submitted."
        />
      ) : (
        <Select
          name="model"
          label="Model"
          required
          initial={lane?.model}
          options={names}
          hint={models?.length === 0 && "There is none yet. Add one first, here or under Settings."}
        />
      )}
      {/* Until the models are read, this would send none. */}
      {lane && models && runtime === "command" && (
        <Select
          name="model"
          label="Model"
          initial={lane.model}
          whenEmpty=""
          options={[["", "None"], ...names]}
          hint="That the command may call"
        />
      )}
    </div>
  );
}
