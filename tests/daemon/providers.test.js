// What real providers do that a plain reading of their APIs would miss.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Model, activity, call, ended, failure, never, shell, steps, transcriptOf, usage, withModel } from "./model.js";
import { Daemon, sleep, until } from "./support.js";

const win = steps(call("shell", { command: "echo 5 > src/five.n" }, "I will add five."), shell("true"), call("submit", { title: "Add five" }));
const once = { max_attempts: 1 };

async function sessionOf(daemon, lane = {}) {
  await daemon.ok("add_lane", { model: "m", ...lane });
  return ended(daemon, 1);
}

// The mock refuses a request that has lost these.
for (const [api, model] of [["chat", "google/gemini-3-pro"], ["chat", "deepseek-v4"], ["responses", "gpt-5.5"]]) {
  test(`${model} gets back what it said besides its text`, async (t) => {
    const { daemon } = await withModel(t, win, { settings: once, model: { api, model } });
    assert.equal((await sessionOf(daemon)).outcome, "submitted");
  });
}

test("Claude behind a router is asked to cache", async (t) => {
  const { daemon } = await withModel(t, win, { settings: once, model: { model: "anthropic/claude-opus-5.1" } });
  assert.equal((await sessionOf(daemon)).usage.cache_read_tokens, 3 * usage.cached);
});

test("Ollama is told the context, and may not drop the brief to fit it", async (t) => {
  const { daemon, model } = await withModel(t, win, { settings: once, model: { provider: "ollama", context_tokens: 20_000 } });
  assert.equal((await sessionOf(daemon)).outcome, "submitted");
  assert.deepEqual(model.requests.map(({ api, body }) => [api, body.options.num_ctx]), Array(3).fill(["ollama", 20_000]));
  const byPort = await daemon.ok("set_model", { name: "by-port", model: "x", base_url: "http://127.0.0.1:11434" });
  assert.deepEqual([byPort.api, byPort.context_tokens], ["ollama", 32_768]);
});

const limit = (error_code) => failure(429, "Spend limit reached", { error: { type: "rate_limit_error", details: { error_code } } });
for (const [name, refusal, words] of [
  ["Anthropic's usage limit", failure(400, "You have reached your specified API usage limits. You will regain access on 2027-01-01"), /no credit/],
  ["Anthropic's enforced limit", limit("enforced_spend_limit_reached"), /no credit/],
  ["Anthropic's contract limit", limit("contract_spend_limit_reached"), /no credit/],
  ["Gemini's bad key", { status: 400, body: [{ error: { code: 400, message: "API key not valid. Please pass a valid API key.", status: "INVALID_ARGUMENT" } }] }, /refuses its key/],
]) {
  test(`${name} needs the owner`, async (t) => {
    const { daemon, model } = await withModel(t, () => refusal);
    assert.equal((await sessionOf(daemon)).outcome, "interrupted");
    const [{ trouble, needs_owner }] = (await daemon.ok("list_models")).items;
    assert.ok(needs_owner && words.test(trouble) && model.requests.length === 1, trouble);
  });
}

test("OpenRouter's budget in flight needs only a wait, and its errors show their provider's cause", async (t) => {
  const replies = [
    failure(402, "This request would exceed your available credits given your in-flight requests", { error: { metadata: { reason: "in_flight_budget_exhausted" } } }),
    failure(400, "Provider returned error", { error: { metadata: { raw: JSON.stringify({ error: { message: "tools.0: no such schema" } }) } } }),
  ];
  const { daemon } = await withModel(t, () => replies.shift() ?? never());
  assert.match((await sessionOf(daemon)).detail, /refused: Provider returned error: tools.0: no such schema/);
  assert.equal((await daemon.ok("list_models")).items[0].needs_owner, false);
});

test("a reply that fills Claude's context makes the agent shorten, and a refusal ends it with that cause", async (t) => {
  const replies = [shell("seq 3000"), { text: "So", stop: "model_context_window_exceeded" }, { text: "I cannot", stop: "refusal" }];
  const { daemon, model } = await withModel(t, () => replies.shift() ?? never(), { model: { api: "messages" } });
  const { detail, usage: used } = await sessionOf(daemon);
  assert.match(detail, /the model stopped with a refusal/);
  assert.ok(model.requests[2].last.length < model.requests[1].last.length && used.calls === 3);
});

test("a message survives a pause before the model's first reply, and is then said once", async (t) => {
  let answers = false;
  const { daemon, model } = await withModel(t, (asked) => (answers ? win(asked) : never()));
  await daemon.ok("pause_campaign");
  await daemon.ok("add_lane", { model: "m" });
  await daemon.ok("message_lane", { text: "Mind the gap" });
  await daemon.ok("resume_campaign");
  for (const [count, stop] of [[1, "pause_lane"], [2, "redirect_lane"]]) {
    await until("a request", () => model.requests.length === count);
    answers = count === 2;
    await daemon.ok(stop, stop === "pause_lane" ? {} : { text: "Look elsewhere" });
    await ended(daemon, count);
    if (stop === "pause_lane") await daemon.ok("resume_lane");
  }
  await until("the fourth session", async () => (await daemon.call("get_session", { session: 4 })).status === 200 && transcriptOf(daemon, 4));
  const told = await Promise.all([1, 2, 3, 4].map(async (session) => /Mind the gap/.test(await transcriptOf(daemon, session))));
  assert.deepEqual(told, [true, true, true, false]);
});

test("a lane that was changed to a command hears a message once, even if the command fails", async (t) => {
  const { daemon } = await withModel(t, never);
  await daemon.ok("pause_campaign");
  await daemon.ok("add_lane", { model: "m" });
  await daemon.ok("change_lane", { runtime: "command", command: "exit 1" });
  await daemon.ok("message_lane", { text: "Mind the gap" });
  await daemon.ok("resume_campaign");
  await ended(daemon, 2);
  assert.deepEqual([await transcriptOf(daemon, 1), await transcriptOf(daemon, 2)].map((text) => /Mind the gap/.test(text)), [true, false]);
});

test("a limit on money holds although six lanes ask at once, and each reply costs all that it may", async (t) => {
  let [inFlight, mostInFlight] = [0, 0];
  const costly = (asked) => async (response, eventsOf) => {
    mostInFlight = Math.max(mostInFlight, ++inFlight);
    await sleep(300);
    --inFlight;
    const counted = { prompt_tokens: JSON.stringify(asked.body).length, completion_tokens: asked.body.max_tokens };
    response.end([...eventsOf(shell(`echo ${asked.results.length}`)).slice(0, -2), `data: ${JSON.stringify({ choices: [], usage: counted })}\n\n`].join(""));
  };
  const { daemon } = await withModel(t, costly, { settings: { max_dollars: 1 } });
  for (let i = 0; i < 6; i++) await daemon.ok("add_lane", { model: "m" });
  await activity(daemon, /it reached its limit of \$1, since \$.* is left and the next request could cost/);
  const { dollars, state } = await daemon.ok("get_campaign");
  assert.ok(state === "paused" && dollars <= 1 && dollars > 0.95 && mostInFlight > 1, `${dollars} ${mostInFlight}`);
});

test("under a limit on money, a request that a crash cuts off counts in full", async (t) => {
  const { daemon, model } = await withModel(t, never, { settings: { max_dollars: 5 } });
  await daemon.ok("add_lane", { model: "m" });
  await until("a request", () => model.requests.length);
  await daemon.stop("SIGKILL");
  await daemon.start();
  assert.ok((await ended(daemon, 1)).usage.dollars > 16_000 * 5e-6);
});

test("no sandbox holds a log-in, and one that cannot be renewed needs the owner", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  const model = await Model.start(t, () => failure(401, "expired"));
  model.renew = (_, response) => response.writeHead(400).end('{"error":"invalid_grant"}');
  const saved = JSON.stringify({ "openai-codex": { type: "oauth", access: "old-token-0123456789abcdefghij", refresh: "r", expires: 9e15, accountId: "7" } });
  const login_file = daemon.write("auth.json", saved);
  const command = daemon.write("pi", `#!/bin/sh
    grep -rs old-tok'e'n /home /tmp /work /kit /thermite /proc/self/environ ${login_file} | wc -l | sed 's/^/found: /'
    curl -s $OPENAI_BASE_URL/responses -d '{"input": []}'`, 0o755);
  await daemon.refused(400, /write the model as PROVIDER\/NAME/, "set_model", { name: "m", model: "gpt-5.5", login_file, base_url: model.url });
  await daemon.ok("set_model", { name: "m", model: "openai-codex/gpt-5.5", login_file, base_url: model.url });
  await daemon.refused(400, /only pi, opencode, codex and claude/, "add_lane", { model: "m" });
  assert.match((await sessionOf(daemon, { runtime: "pi", command })).detail, /cannot be renewed \(400: .*invalid_grant.*log in again/);
  assert.match(await transcriptOf(daemon, 1), /found: 0/);
  const [{ body, headers }] = model.requests;
  assert.deepEqual([body.model, body.store, headers.authorization], ["gpt-5.5", false, "Bearer old-token-0123456789abcdefghij"]);
  assert.ok((await daemon.ok("list_models")).items[0].needs_owner && fs.readFileSync(login_file, "utf8") === saved);
});
