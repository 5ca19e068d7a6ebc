// Models that the daemon serves, through OpenAI's own client.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import Ajv from "ajv/dist/2020.js";
import { clientOf, refusal, serversOf, servingWhere, skip, smolLm, tinyModel, user, weather } from "./served.js";
import { Daemon, sleep, until } from "./support.js";

async function withTiny(t, settings = {}, model = {}) {
  const daemon = await new Daemon(t).start();
  const gguf = await tinyModel(daemon, model);
  await daemon.ok("set_model", { name: "tiny", gguf, ...settings });
  const ask = (given, options, client = clientOf(daemon)) =>
    client.chat.completions.create({ model: "tiny", messages: [user("Hello")], max_tokens: 12, temperature: 0, ...given }, options);
  // It does not end by itself for minutes.
  const endless = (given, options) => ask({ stream: true, max_tokens: 16_000, ignore_eos: true, ...given }, options);
  return { daemon, gguf, ask, endless };
}

const textOf = (answer) => answer.choices[0].message.content;

test("a trained model chats, streams, stops and calls a tool", { skip }, async (t) => {
  const daemon = await new Daemon(t).start();
  const { status, out } = await daemon.cli(["model", "set", "--name", "small", "--gguf", smolLm]);
  assert.equal(status, 0, out);
  const client = clientOf(daemon, await daemon.tokenFor("chat"));
  assert.deepEqual((await client.models.list()).data.map(({ id }) => id), ["small"]);
  const asked = { model: "small", messages: [user("What is the capital of France?")], temperature: 0, max_tokens: 40 };
  const whole = await client.chat.completions.create(asked);
  assert.match(textOf(whole), /capital of France is Paris/);

  const pieces = [];
  const stream = client.chat.completions.stream({ ...asked, stop: [" is Par"], stream_options: { include_usage: true } });
  const { choices, usage } = await stream.on("content", (piece) => pieces.push(piece)).finalChatCompletion();
  assert.deepEqual([pieces, choices[0].finish_reason], [["The", " capital", " of", " France"], "stop"]);
  assert.deepEqual([usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens, usage.completion_tokens], [37, 36, 6]);

  const cities = [];
  const runner = client.chat.completions.runTools({
    ...asked,
    max_tokens: 80,
    messages: [user("What is the weather in Oslo for 2 days?")],
    tools: [{ type: "function", function: { ...weather.function, parse: JSON.parse, function: ({ city }) => cities.push(city) } }],
    tool_choice: { type: "function", function: { name: "get_weather" } },
  });
  await runner.done();
  assert.deepEqual(cities, ["Oslo"]);
  const serving = await servingWhere(daemon, "small", ({ running }) => running === 0);
  assert.ok(serving.memory_bytes > 100e6 && serving.decode_tps > 0 && serving.prefill_tps > 0 && serving.has_tools === false, JSON.stringify(serving));
  assert.match((await daemon.cli("model list")).out, /small .* ready on cpu\d/);
});

test("conversations side by side say what each would alone, and a next turn reads only what is new", async (t) => {
  const { daemon, ask, endless } = await withTiny(t, { conversations: 3 });
  const beside = await endless();
  const asked = [1, 2, 3, 4, 5].map((seed) => ({ messages: [user(`${seed} runs`.repeat(20 * seed))], seed, temperature: 2, min_p: 0, max_tokens: 150, ignore_eos: true }));
  const together = (await Promise.all(asked.map((each) => ask(each)))).map(textOf);
  assert.equal(new Set(together).size, 5);
  await servingWhere(daemon, "tiny", ({ running }) => running === 1);
  beside.controller.abort();
  // Each with a token of its own, so that nothing is reused.
  for (const [index, each] of asked.entries()) {
    const { token } = await daemon.ok("create_token", { name: `client ${index}`, role: "chat" });
    const alone = await ask(each, {}, clientOf(daemon, token));
    assert.equal(textOf(alone), together[index]);
    assert.equal(alone.usage.prompt_tokens_details.cached_tokens, 0, "it has learnt what another token had asked");
  }

  // The reply is not the model's own, so its recurrent layers must go back to a checkpoint.
  const histories = [[user("The judge ".repeat(40))], [user("side by side ".repeat(40))]];
  const before = [0, 0];
  for (let turn = 0; turn < 24; turn++) {
    const [messages, who] = [histories[turn % 2], turn % 2];
    const { usage } = await ask({ messages });
    assert.ok(usage.prompt_tokens_details.cached_tokens >= before[who] - 25, `turn ${turn}: ${JSON.stringify(usage)}`);
    before[who] = usage.prompt_tokens;
    messages.push({ role: "assistant", content: "Quite." }, user(`And ${turn}?`));
  }
});

test("forced replies follow their schema, whatever the model would rather write", async (t) => {
  const { ask } = await withTiny(t);
  const node = { type: "object", properties: { name: { type: "string", minLength: 1, maxLength: 4 }, kids: { type: "array", items: { $ref: "#/$defs/node" }, maxItems: 1 } }, additionalProperties: false };
  const schemas = [
    { $ref: "#/$defs/node", $defs: { node } },
    { type: "object", properties: { 'a"é': { type: ["null", "boolean"] }, b: { anyOf: [{ const: 3 }, { enum: ["x\n", 30] }] }, c: { type: "number" } }, required: ["b"], additionalProperties: false },
    { type: "array", items: { type: "integer" }, minItems: 2, maxItems: 3 },
    { type: "array", prefixItems: [{ type: "integer" }, { $ref: "#/$defs/a%5Bb%5D" }], minItems: 2, $defs: { "a[b]": { type: "boolean" } } },
    { type: "object", properties: { a: { type: "string", minLength: 17, maxLength: 52 }, b: { type: "null" } }, required: ["a"], anyOf: [{ required: ["b"] }] },
    { type: "object", properties: Object.fromEntries([..."abcdefghijklmnop"].map((name, i) => [name, { type: "array", items: { const: i }, maxItems: 256 - i }])) },
  ];
  for (const schema of schemas) {
    const texts = new Set();
    for (let seed = 0; seed < 12; seed++) {
      const answer = await ask({ seed, temperature: 5, min_p: 0, max_tokens: 2000, response_format: { type: "json_schema", json_schema: { name: "s", schema } } });
      assert.ok(new Ajv({ strict: false }).validate(schema, JSON.parse(textOf(answer))), textOf(answer));
      texts.add(textOf(answer));
    }
    assert.ok(texts.size > 8);
  }
  // Its choices differ only behind the nested list, and it is pushed to nest ever deeper.
  const kind = (name) => ({ type: "object", properties: { kids: { type: "array", items: { $ref: "#" }, minItems: 1 }, kind: { const: name } }, required: ["kids", "kind"] });
  const deep = await ask({ max_tokens: 600, response_format: { type: "json_schema", json_schema: { schema: { anyOf: [..."abc"].map(kind) } } } });
  assert.ok(textOf(deep).split("kids").length > 10, textOf(deep));
  const forcing = (schema) => refusal(ask({ response_format: { type: "json_schema", json_schema: { schema } } }));
  assert.match(await forcing({ $ref: "#" }), /^400 .*refer to itself/);
  assert.match(await forcing({ $ref: "other.json" }), /^400 .*'other.json', which is not a part/);
  const nested = (depth) => (depth ? { anyOf: Array(8).fill({}), properties: { a: nested(depth - 1) } } : {});
  assert.match(await forcing(nested(9)), /^400 .*5000 parts/);
  assert.match(await forcing({ type: "date" }), /^400 .*'date', which JSON lacks/);
});

test("a bad request, a bad setting and a wrong token are refused with their cause", async (t) => {
  const { daemon, gguf, ask } = await withTiny(t, { context_tokens: 2048 });
  await daemon.ok("set_model", { name: "hosted", model: "x", base_url: "http://127.0.0.1:1", key: "secret-0123456789" });
  for (const [given, expected] of [
    [{ messages: [user("word ".repeat(2000))] }, /^400 context_length_exceeded the prompt has \d+ tokens, and the model's context holds 2048/],
    [{ messages: [user("x".repeat(8e6))], stream: true }, /^400 context_length_exceeded/],
    [{ model: "hosted" }, /^404 model_not_found .*it serves tiny$/],
    [{ messages: [] }, /^400 .*messages is empty/],
    [{ messages: [{ role: "king", content: "" }] }, /^400 .*messages\[0\].role must be one of/],
    [{ messages: [user([{ type: "image_url", image_url: { url: "file:///x" } }])] }, /^400 .*reads only text/],
    [{ temperature: "hot" }, /^400 .*temperature must be a number/],
    [{ n: 2 }, /^400 .*n must be 1/],
    [{ logit_bias: { 603: 1 } }, /^400 .*from 0 to 602/],
    [{ tools: [weather], tool_choice: { type: "function", function: { name: "other" } } }, /^400 .*not among the tools/],
  ])
    assert.match(await refusal(ask(given)), expected);
  const filled = await ask({ max_tokens: 100_000, ignore_eos: true });
  assert.deepEqual([filled.usage.total_tokens, filled.choices[0].finish_reason], [2048, "length"]);
  assert.match(await refusal(ask({}, {}, clientOf(daemon, "none"))), /^401 .*unknown or revoked/);
  assert.match(await refusal(ask({}, {}, clientOf(daemon, await daemon.tokenFor("viewer")))), /^403 .*--role chat/);

  const cut = daemon.write("cut.gguf", fs.readFileSync(gguf).subarray(0, 100_000));
  for (const [given, expected] of [
    [{ gguf: cut }, /cannot load .*cut.gguf/],
    [{ gguf: `${daemon.folder}/none.gguf` }, /none.gguf: .*No such file/],
    [{ gguf: await tinyModel(daemon, { name: "bad", template: "\n{% if %}" }) }, /chat template cannot be used.*line 2/],
    [{ gguf, context_tokens: 20_000 }, /at most 16384/],
    [{ gguf, device: "gpu7" }, /no device 'gpu7'; it has cpu/],
    [{ gguf, base_url: "http://127.0.0.1:1" }, /base_url is not for a model with gguf/],
  ])
    await daemon.refused(400, expected, "set_model", { name: "other", ...given });
  assert.equal((await daemon.ok("list_models")).items.length, 2);
});

test("a template cannot reach Python, and one that takes too much costs only its request", async (t) => {
  const template = `{% if messages[0].content == "out" %}{{ cycler.__init__.__globals__ }}{% endif %}
{% if messages[0].content == "large" %}{{ messages[0].content * 400000000 }}{% endif %}{{ messages[0].content }}`;
  const { ask } = await withTiny(t, {}, { template });
  assert.match(await refusal(ask({ messages: [user("out")] })), /^400 .*SecurityError/);
  assert.match(await refusal(ask({ messages: [user("large")] })), /^400 .*chat template.*memory/i);
  assert.equal((await ask()).usage.completion_tokens, 12);
});

test("a client that leaves frees its place, and so does one whose token is revoked", async (t) => {
  const { daemon, ask, endless } = await withTiny(t, { conversations: 1 });
  const first = await endless();
  const leaving = new AbortController();
  const second = refusal(ask({ max_tokens: 16_000, ignore_eos: true }, { signal: leaving.signal }));
  await servingWhere(daemon, "tiny", ({ running, queued }) => running === 1 && queued === 1);
  first.controller.abort();
  await servingWhere(daemon, "tiny", ({ running, queued }) => running === 1 && queued === 0);
  leaving.abort();
  await second;
  await servingWhere(daemon, "tiny", ({ running }) => running === 0);
  const [server] = await serversOf(daemon);
  const ticks = () => fs.readFileSync(`/proc/${server}/stat`, "utf8").split(" ")[13];
  await until("its process to rest", async () => ticks() === (await sleep(200).then(ticks)), 3);

  const { id, token } = await daemon.ok("create_token", { name: "guest", role: "chat" });
  const guest = await ask({ stream: true, max_tokens: 16_000, ignore_eos: true }, {}, clientOf(daemon, token));
  await daemon.ok("revoke_token", { id });
  assert.match(await refusal(drain(guest)), /revoked/);
});

async function drain(stream) {
  for await (const chunk of stream) assert.ok(chunk.id);
}

test("one client's many requests do not keep another waiting, and have a limit", async (t) => {
  const { daemon, ask, endless } = await withTiny(t, { conversations: 1 });
  const first = await endless();
  const leaving = new AbortController();
  const many = Array.from({ length: 64 }, () => refusal(ask({ max_tokens: -1, ignore_eos: true }, { signal: leaving.signal })));
  await servingWhere(daemon, "tiny", ({ queued }) => queued === 64);
  assert.match(await refusal(ask()), /^429 .*64 of your requests/);
  const guest = ask({}, {}, clientOf(daemon, await daemon.tokenFor("chat")));
  await servingWhere(daemon, "tiny", ({ queued }) => queued === 65);
  first.controller.abort();
  await guest;
  assert.equal((await servingWhere(daemon, "tiny", ({ running }) => running === 1)).queued, 63);
  leaving.abort();
  await Promise.all(many);
});

test("a crash or a hang restarts the model's process and nothing else, and none outlives the daemon", async (t) => {
  const { daemon, gguf, ask, endless } = await withTiny(t, { silence_seconds: 3 });
  await daemon.ok("set_model", { name: "other", gguf });
  await servingWhere(daemon, "other", ({ state }) => state === "ready");
  const said = textOf(await ask());
  const [oldest, other] = (await serversOf(daemon)).sort((a, b) => startOf(a) - startOf(b));
  const stream = await endless();
  process.kill(oldest, "SIGKILL");
  assert.match(await refusal(drain(stream)), /process of the model tiny ended/);
  assert.equal(textOf(await ask()), said);
  assert.match((await servingWhere(daemon, "tiny", ({ restarts }) => restarts === 1)).trouble, /signal KILL/);

  // It holds the CPUs, and nobody waits for it any more.
  const left = await endless();
  process.kill((await serversOf(daemon)).find((id) => id !== other), "SIGSTOP");
  left.controller.abort();
  assert.match((await servingWhere(daemon, "tiny", ({ restarts, state }) => restarts === 2 && state === "ready")).trouble, /no progress/);
  assert.ok((await serversOf(daemon)).includes(other));

  await daemon.ok("remove_model", { id: 2 });
  await until("one process", async () => (await serversOf(daemon)).length === 1);
  await daemon.stop("SIGKILL");
  await until("no process", async () => (await serversOf(daemon)).length === 0);

  fs.renameSync(gguf, `${gguf}.away`);
  await daemon.start();
  assert.match(await refusal(ask()), /^503 .*cannot be loaded: .*No such file/);
  assert.match((await daemon.ok("get_status")).trouble, /the model tiny cannot be loaded/);
  fs.renameSync(`${gguf}.away`, gguf);
  await daemon.ok("set_model", { name: "tiny" });
  assert.equal(textOf(await ask()), said);
});

const startOf = (id) => Number(fs.readFileSync(`/proc/${id}/stat`, "utf8").split(" ")[21]);

test("the model and the judge take turns on their one device", async (t) => {
  const { daemon, ask, endless } = await withTiny(t);
  await daemon.ok("create_campaign", { kit: daemon.kit });
  await daemon.judge("a.n", 1);
  const stream = await endless();
  const attempt = await daemon.submit("slow.sh", "sleep 2");
  await sleep(1000);
  assert.equal((await daemon.ok("get_attempt", { attempt: attempt.id })).state, "queued");
  assert.equal((await daemon.ok("get_machine")).rigs[0].devices[0].activity, "lent to the model tiny");
  stream.controller.abort();
  await until("its build", async () => (await daemon.ok("get_attempt", { attempt: attempt.id })).state === "building");
  await ask();
  assert.equal((await daemon.ok("get_attempt", { attempt: attempt.id })).state, "done");
});
