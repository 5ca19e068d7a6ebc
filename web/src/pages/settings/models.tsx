import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Values, withQuery } from "../../api/client";
import { send } from "../../api/live";
import { useIsOwner } from "../../api/status";
import type { Model, Page } from "../../api/types";
import { useQuery } from "../../api/use-query";
import * as format from "../../format";
import { Dialog, FormButton } from "../../ui/actions";
import { Card, Empty, Notice, Sentence } from "../../ui/basics";
import { Field, Form, Select } from "../../ui/form";
import { OpenedFor, useChoice } from "../../ui/form-state";
import { Loaded } from "../../ui/loaded";
import { useAddressQuery } from "../../ui/page";
import { Table } from "../../ui/table";
import { toast } from "../../ui/toasts";
import { ServedFields } from "../models/served-fields";
import { ServingSummary } from "../models/serving";

const APIS: [string, string][] = [
  ["chat", "Chat Completions"],
  ["responses", "Responses"],
  ["messages", "Messages"],
  ["ollama", "Ollama's own"],
];
const PROVIDERS: [string, string][] = [
  ["anthropic", "Anthropic"],
  ["openai", "OpenAI"],
  ["openrouter", "OpenRouter"],
  ["llama.cpp", "llama.cpp"],
  ["vllm", "vLLM"],
  ["ollama", "Ollama"],
  ["", "Another"],
];
const KEYS = {
  stored: "Pasted here",
  environment: "In a variable",
  file: "In a file",
  login: "A coding agent's login",
  none: "None",
};

function ModelFields({ model }: { model?: Model }): VNode {
  const [source, setSource] = useChoice(model?.key ?? "stored");
  const [provider, setProvider] = useState(PROVIDERS[0]?.[0]);
  // A login tells its provider.
  const hasServer = source !== "login";
  return (
    <>
      <div class="fields">
        <Field
          name="name"
          label="Name"
          required
          initial={model?.name}
          readOnly={Boolean(model)}
          hint="Yours to choose"
        />
        <Field name="model" label="Provider's model id" kind="code" required initial={model?.model} />
        {hasServer && !model && (
          <Select name="provider" label="Provider" initial={provider} options={PROVIDERS} onChange={setProvider} />
        )}
        {hasServer && (model ?? !provider) && (
          <>
            <Select name="api" label="Protocol" initial={model?.api} options={APIS} />
            <Field
              name="base_url"
              label="Base URL"
              kind="code"
              required
              initial={model?.base_url}
              placeholder="http://127.0.0.1:8080/v1"
            />
          </>
        )}
        <Select
          name="source"
          label="Where the key is"
          initial={model?.key}
          options={Object.entries(KEYS)}
          onChange={setSource}
        />
        {source === "stored" && (
          <Field
            name="key"
            label="Key"
            kind="secret"
            required={model?.key !== "stored"}
            hint={model?.key === "stored" ? "Leave it empty to keep it" : "Agents never see it"}
          />
        )}
        {source === "environment" && (
          <Field name="key_env" label="The daemon's variable" kind="code" required initial={model?.key_env} />
        )}
        {source === "file" && <Field name="key_file" label="Key file" kind="code" required initial={model?.key_file} />}
        {source === "login" && (
          <Field name="login_file" label="Login file" kind="code" required initial={model?.login_file} />
        )}
      </div>
      <p class="faint">Prices are dollars for a million tokens. A campaign with a limit in dollars needs them.</p>
      <div class="fields">
        <Field name="input_price" label="Input price" kind="amount" initial={model?.input_price} />
        <Field name="output_price" label="Output price" kind="amount" initial={model?.output_price} />
        <Field name="cache_read_price" label="Cache read price" kind="amount" initial={model?.cache_read_price} />
        <Field name="cache_write_price" label="Cache write price" kind="amount" initial={model?.cache_write_price} />
        <Field
          name="context_tokens"
          label="Context, in tokens"
          kind="whole"
          required
          initial={model?.context_tokens ?? (provider === "ollama" ? 32_768 : 128_000)}
        />
        <Field
          name="max_output_tokens"
          label="Longest reply, in tokens"
          kind="whole"
          isLimit
          initial={model?.chosen_output_tokens}
          hint="Empty: 16,000, or a quarter of the context if that is less"
        />
        <Field name="fallback" label="Fallback" initial={model?.fallback} hint="Another model's name" />
      </div>
    </>
  );
}

// To the daemon, a field that is left out stays, and an empty one is cleared.
function save({ source, ...values }: Values): Promise<unknown> {
  const cleared = {
    fallback: "",
    ...("gguf" in values && { device: "" }),
    drop_prices: !("gguf" in values),
    ...(source === "none" && { key: "" }),
  };
  return send("POST", "models", { ...cleared, ...values });
}

export function AddModel(): VNode {
  return (
    <FormButton
      label="Add a model"
      submit="Add"
      done="The model is added"
      onSubmit={(values) => save({ ...values, only_new: true })}
    >
      <ModelFields />
    </FormButton>
  );
}

function ServeFile(): VNode {
  return (
    <FormButton
      label="Serve a file"
      submit="Serve"
      about="The daemon keeps the model loaded, and takes turns with the judge where they need the same device."
      done="The model is added"
      onSubmit={(values) => save({ ...values, only_new: true })}
    >
      <ServedFields />
    </FormButton>
  );
}

/** The address names the model, so that a link can lead here. */
function ChangeModel({ models }: { models: Model[] }): VNode | null {
  const [{ model: name }, setQuery] = useAddressQuery();
  const model = models.find((each) => each.name === name);
  if (!useIsOwner() || !model) return null;
  // The dialog also closes when the page is left, and must not lead back then.
  const close = (): void => {
    if (location.pathname === "/settings") setQuery({ model: null });
  };
  const change = async (values: Values): Promise<void> => {
    await save(values);
    close();
    toast("Saved");
  };
  return (
    <Dialog key={name} title={`Change ${name}`} onClose={close}>
      <Form
        submit="Save"
        onSubmit={change}
        beside={
          <button type="button" onClick={close}>
            Cancel
          </button>
        }
      >
        {model.trouble && (
          <Notice tone="doubt" title="It is tried again as soon as you save">
            <Sentence text={`it ${model.trouble}`} />
          </Notice>
        )}
        {model.gguf ? <ServedFields model={model} /> : <ModelFields model={model} />}
        <OpenedFor what="The model" state={{ revision: model.revision }} />
      </Form>
    </Dialog>
  );
}

function ModelActions({ model }: { model: Model }): VNode | null {
  const [, setQuery] = useAddressQuery();
  if (!useIsOwner()) return null;
  return (
    <div class="row">
      <button type="button" aria-haspopup="dialog" onClick={() => setQuery({ model: model.name })}>
        Change
      </button>
      <FormButton
        label="Remove"
        look="danger"
        title={`Remove ${model.name}`}
        about="What it has cost stays on record."
        onSubmit={(values) => send("DELETE", withQuery(`models/${model.id}`, values))}
      >
        <OpenedFor what="The model" state={{ revision: model.revision }} />
      </FormButton>
    </div>
  );
}

function describePrice({ input_price, output_price, gguf }: Model): string {
  if (gguf && input_price === null) return "Free";
  return input_price === null
    ? "Not set"
    : `${format.dollars(input_price)} in, ${format.dollars(output_price ?? 0)} out`;
}

export function ModelsCard(): VNode {
  const models = useQuery<Page<Model>>("models");
  return (
    <Card
      title="Models"
      about="What agents think with: a hosted service, a server of your own, or a file that the daemon serves."
      actions={
        useIsOwner() && (
          <>
            <ServeFile />
            <AddModel />
          </>
        )
      }
    >
      <Loaded query={models}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty title="No model yet">Add one to run agents. A lane that runs a shell command needs none.</Empty>
          ) : (
            <Table
              label="Models"
              rows={items}
              columns={[
                {
                  name: "Model",
                  kind: "main",
                  cell: ({ name, model, base_url, gguf, serving, trouble }) => (
                    <>
                      <strong>{gguf ? <a href={`/models/${name}`}>{name}</a> : name}</strong>
                      <p class="faint">{gguf ?? (base_url ? `${model} at ${base_url}` : model)}</p>
                      {serving && <ServingSummary serving={serving} />}
                      {trouble && (
                        <Notice tone="doubt">
                          <Sentence text={trouble} />
                        </Notice>
                      )}
                    </>
                  ),
                },
                { name: "Key", cell: ({ key }) => (key === "stored" ? "Stored" : KEYS[key]) },
                { name: "A million tokens", cell: describePrice },
                { name: "Actions", kind: "actions", cell: (model) => <ModelActions model={model} /> },
              ]}
            />
          )
        }
      </Loaded>
      <ChangeModel models={models.answer?.items ?? []} />
    </Card>
  );
}
