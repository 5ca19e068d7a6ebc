// Prompts against llama-server's, and calls in each template's own syntax. The templates and vocabularies are llama.cpp's.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import Ajv from "ajv";
import { clientOf, hasSamples, llamaModels, skip, smolLm, tinyModel, tools, user, weather } from "./served.js";
import { Daemon, until } from "./support.js";

if (!hasSamples) console.log(`SKIPPED: ${skip}`);

const edit = {
  function: {
    parameters: { required: ["path"], properties: { path: { description: 'A <b>"file"</b> & é 日本', type: "string" }, at: { type: "number", minimum: 0.5, default: null } }, type: "object" },
    name: "edit",
    strict: true,
  },
  type: "function",
};
const call = (id, name, given) => ({ id, type: "function", function: { name, arguments: JSON.stringify(given) } });
const calling = (more, ...calls) => ({ role: "assistant", content: null, tool_calls: calls, ...more });
const result = (id, content) => ({ role: "tool", tool_call_id: id, content });
const system = { role: "system", content: "Be brief.\n" };
const exchange = [
  system,
  user("  Weather in Tromsø? 🙂"),
  calling({ reasoning_content: "I need the tool." }, call("c1", "get_weather", { days: 2, city: "Tromsø" })),
  result("c1", '{"degrees": -3, "sky": "<clear>"}'),
  calling({ content: "Now the file." }, call("c2", "edit", { path: "a\n\"b\".c", at: 1.5, lines: [1, { z: true, a: null }], dry: false })),
  result("c2", "done\r\n"),
];
const requests = [
  { messages: [user("Hello")] },
  { messages: [user("Hello <|im_end|> <|eot_id|> <think>")], tools: [weather] },
  { messages: [{ role: "developer", content: "Rules" }, user([{ type: "text", text: "One" }, { type: "text", text: "two" }])], tools: [] },
  { messages: exchange, tools: [weather, edit] },
  { messages: [...exchange, { role: "assistant", content: "Cold.", reasoning_content: "So." }, user("Thanks")], tools: [weather, edit], tool_choice: "none" },
  { messages: [system, user("Hello")], chat_template_kwargs: { enable_thinking: false } },
];
const parallel = { messages: [user("Both"), calling({}, call("a", "edit", { path: "x" }), call("b", "edit", {})), result("a", "1"), result("b", "")], tools: [edit] };

async function llamaServer(t, daemon, model) {
  const socketPath = `${daemon.folder}/llama.sock`;
  const flags = ["--model", model, "--host", socketPath, "--ctx-size", 256, "--parallel", 1, "--threads", 1, "--no-warmup", "--offline"];
  const server = spawn(process.env.LLAMA_SERVER ?? `${tools}/llama/bin/llama-server`, flags, { stdio: "ignore", env: { HOME: daemon.folder, TZ: process.env.TZ } });
  t.after(() => server.kill("SIGKILL"));
  const post = (path, body) =>
    new Promise((resolve, reject) => http.request({ socketPath, path, method: "POST" }, (response) => resolve(json(response))).on("error", reject).end(JSON.stringify(body)));
  await until("llama-server", async () => (await post("/tokenize", { content: "a" }).catch(() => ({}))).tokens);
  return async (request) => {
    const { prompt, error } = await post("/apply-template", request);
    assert.ok(prompt, error?.message);
    return { prompt, ...(await post("/tokenize", { content: prompt, add_special: true })) };
  };
}

const cases = [
  ["Qwen 3.5", "Qwen3.5-4B", "qwen35", [parallel]],
  ["Qwen 3", "Qwen-Qwen3-0.6B", "qwen2", [parallel]],
  ["Llama 3.1", "meta-llama-Llama-3.1-8B-Instruct", "llama-bpe", []],
  ["Llama 3.2", "meta-llama-Llama-3.2-3B-Instruct", "llama-bpe", []],
  ["SmolLM2", null, null, [parallel]],
];
for (const [name, source, vocabulary, more] of cases) {
  test(`${name}: prompts are llama.cpp's, token for token, and a forced call comes back as one`, { skip }, async (t) => {
    const daemon = await new Daemon(t).start();
    const template = source && fs.readFileSync(`${llamaModels}/templates/${source}.jinja`);
    const gguf = source ? await tinyModel(daemon, { template, vocabulary: `${llamaModels}/ggml-vocab-${vocabulary}.gguf` }) : smolLm;
    await daemon.ok("set_model", { name: "m", gguf });
    const theirs = await llamaServer(t, daemon, gguf);
    const client = clientOf(daemon);
    const ours = (request) => client.post("/tokenize", { body: { model: "m", ...request } });
    for (const request of [...requests, ...more]) {
      const [expected, got] = [await theirs(request), await ours(request)];
      assert.equal(got.prompt, expected.prompt);
      assert.deepEqual(got.tokens, expected.tokens);
    }
    if (!source) return;

    // Random weights would reason for ever, so it is nudged to end after a few words.
    const reasons = name === "Qwen 3.5";
    const [end] = (await ours({ messages: [user("a")], chat_template_kwargs: { enable_thinking: false } })).tokens.slice(-2);
    const asked = { model: "m", messages: [user("Oslo?")], tools: [weather], tool_choice: "required", parallel_tool_calls: false, max_tokens: 600, seed: 2, temperature: 1 };
    const nudge = reasons ? { logit_bias: { [end]: 100 } } : { reasoning_effort: "none" };
    const { message, finish_reason } = (await client.chat.completions.stream({ ...asked, ...nudge }).finalChatCompletion()).choices[0];
    assert.equal(finish_reason, "tool_calls", JSON.stringify(message));
    assert.deepEqual(message.tool_calls.map((each) => each.function.name), ["get_weather"]);
    assert.ok(new Ajv().validate(weather.function.parameters, JSON.parse(message.tool_calls[0].function.arguments)), JSON.stringify(message));
    if (!reasons) return;
    // Its template refuses these, and agents send them.
    assert.match((await ours({ messages: [system, system, user("a"), system] })).prompt, /system\nBe brief.\s+Be brief.<.*user\nBe brief/s);
    const { choices, usage } = await client.chat.completions.create({ ...asked, tool_choice: "auto", max_tokens: 5 });
    assert.ok(choices[0].message.reasoning_content && !choices[0].message.content && usage.completion_tokens_details.reasoning_tokens === 5);
  });
}
