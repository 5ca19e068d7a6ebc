// What the tests of served models share.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import OpenAI from "openai";
import { here, run, thermited, until } from "./support.js";

export const tools = path.join(here, "../../build/tools");
export const smolLm = `${tools}/models/small-Q8_0.gguf`;
export const llamaModels = `${tools}/llama-source/models`;
export const hasSamples = fs.existsSync(smolLm) && fs.existsSync(llamaModels);
export const skip = !hasSamples && "it needs scripts/setup-kernels --model";

export const weather = {
  type: "function",
  function: {
    name: "get_weather",
    description: "The weather in a city",
    parameters: { type: "object", properties: { city: { type: "string", maxLength: 20 }, unit: { enum: ["celsius", "kelvin"] }, days: { type: "integer" } }, required: ["city", "days"] },
  },
};
export const user = (content) => ({ role: "user", content });

/** With random weights. An empty template means ChatML. */
export async function tinyModel(daemon, { name = "tiny", architecture = "qwen35", template = "", vocabulary } = {}) {
  const file = `${daemon.folder}/${name} model.gguf`;
  const words = ["chat", file, architecture, daemon.write(`${name}.jinja`, template), vocabulary ?? []].flat();
  assert.equal((await run(path.join(thermited, "../tests/kernels/write_tiny_model"), words)).status, 0);
  return file;
}

export const clientOf = (daemon, apiKey = daemon.token) => new OpenAI({ baseURL: `${daemon.url}/v1`, apiKey, maxRetries: 0 });

export function servingWhere(daemon, name, condition) {
  return until(`the model ${name} to be ${condition}`, async () => {
    const { serving } = (await daemon.ok("list_models")).items.find((model) => model.name === name);
    return condition(serving) && serving;
  });
}

/** The ids of this daemon's processes that hold a model. */
export async function serversOf(daemon) {
  const { out } = await run("pgrep", ["-f", `^/proc/${daemon.process.pid}/exe model-server serve`]);
  return out.split("\n").filter(Boolean).map(Number);
}

export async function refusal(promise) {
  const thrown = await promise.then((answer) => assert.fail(`it answered ${JSON.stringify(answer)}`), (error) => error);
  return `${thrown.status} ${thrown.code ?? ""} ${thrown.error?.message ?? thrown.message}`;
}
