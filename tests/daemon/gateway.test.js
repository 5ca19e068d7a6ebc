import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Model, activity, call, ended, failure, key, never, shell, steps, transcriptOf, usage, withModel } from "./model.js";
import { Daemon, sleep, until } from "./support.js";

const win = steps(shell("echo 5 > src/five.n"), call("submit", { title: "Add five" }));
const once = { settings: { max_attempts: 1 } };

// The first requests get these, and the rest what `then` says.
function first(replies, then = win) {
  return (asked) => replies.shift() ?? then(asked);
}

async function sessionOf(daemon, lane = {}) {
  await daemon.ok("add_lane", { model: "m", ...lane });
  return ended(daemon, 1);
}

for (const api of ["chat", "responses", "messages"]) {
  test(`the built-in agent reads, edits, measures and is promoted, with a model that speaks ${api}`, async (t) => {
    const script = steps(
      call("read", { path: "src/start.n" }), call("edit", { path: "src/start.n", old_text: "100", new_text: "150" }),
      call("measure"), call("submit", { title: "Half as much again", hypothesis: "More is more" }),
    );
    const { daemon, model } = await withModel(t, script, { ...once, model: { api } });
    const session = await sessionOf(daemon);
    const attempt = await daemon.wait(session.attempt);
    assert.deepEqual([attempt.verdict, attempt.title, attempt.hypothesis, attempt.author, attempt.session], ["promoted", "Half as much again", "More is more", "lane 1", 1]);
    assert.deepEqual(model.requests.map((asked) => asked.api), [api, api, api, api]);
    assert.equal(model.requests[1].last, "100\n");
    assert.match(model.requests[3].last, /sum: from 100 to 150, a gain of \+50/);
    assert.equal(JSON.stringify(model.requests[1].body).includes("cache_control"), api === "messages");
    const { total, cached_share } = await daemon.ok("get_spending");
    assert.deepEqual([total.calls, total.input_tokens, total.cache_read_tokens, total.output_tokens], [4, 400, 160, 40]);
    assert.equal(cached_share, usage.cached / (usage.cached + usage.input));
  });
}

test("a rate limit waits for its reset with the cause shown, and a server's fault backs off", async (t) => {
  const replies = [failure(429, "slow down", { headers: { "Retry-After": "2" } }), failure(503, "down")];
  const { daemon, model } = await withModel(t, first(replies), once);
  await daemon.ok("add_lane", { model: "m" });
  await activity(daemon, /waiting in session 1: the model m is at its rate limit \(429: slow down\)/);
  assert.equal((await ended(daemon, 1)).outcome, "submitted");
  const [limited, failed, served] = model.requests.map((asked) => asked.time);
  assert.ok(failed - limited >= 2000 && served - failed >= 2000, "the second failure in a row waits 2 s");
  assert.equal((await daemon.ok("list_models")).items[0].trouble, null);
  assert.ok((await daemon.ok("get_campaign")).tokens === 300, "failed requests cost nothing");
});

test("another model, of another API, takes over, and each is charged at its own price", async (t) => {
  const { daemon, model } = await withModel(t, (asked) => (asked.results.length === 0 ? win(asked) : failure(529, "overloaded", { headers: { "Retry-After": "600" } })), once);
  const spare = await Model.start(t, win);
  await spare.addTo(daemon, { name: "spare", api: "messages", input_price: 0, output_price: 0, cache_read_price: 0 });
  await model.addTo(daemon, { fallback: "spare" });
  assert.equal((await sessionOf(daemon)).outcome, "submitted");
  assert.deepEqual((await daemon.ok("get_spending")).items.map(({ model: name, calls, dollars }) => [name, calls, dollars > 0]), [["m", 1, true], ["spare", 1, false]]);
});

for (const [name, refusal] of [
  ["a bad key", failure(401, `Incorrect API key provided: ${key}`)],
  ["empty credit", failure(429, "You exceeded your current quota", { error: { code: "insufficient_quota" } })],
]) {
  test(`${name} stops the agents and tells the owner; the idea, the edits and the tokens are kept`, async (t) => {
    let isMended = false;
    const script = (asked) => (isMended ? call("submit", { title: "Resumed" }) : asked.results.length === 0 ? win(asked) : refusal);
    const { daemon, model } = await withModel(t, script, once);
    await daemon.ok("add_idea", { title: "Add five" });
    const session = await sessionOf(daemon);
    assert.deepEqual([session.outcome, session.usage.calls], ["interrupted", 1]);
    await activity(daemon, /waiting, because the model m (refuses its key|has no credit left)/);
    assert.match((await daemon.ok("get_status")).trouble, /the model m/);
    const events = await daemon.all("list_events");
    assert.equal(events.find((event) => event.kind === "model.trouble").data.needs, "owner");
    assert.ok(!(JSON.stringify(events) + daemon.log + (await transcriptOf(daemon, 1))).includes(key));
    assert.equal(model.requests.length, 2);

    isMended = true;
    await model.addTo(daemon);
    assert.equal((await ended(daemon, 2)).task, "Add five");
    assert.equal((await daemon.wait(1)).verdict, "promoted");
  });
}

test("a 403 in the middle of a session is that request's, and stops no other lane", async (t) => {
  const { daemon } = await withModel(t, steps(shell("true"), failure(403, "flagged by moderation")));
  assert.match((await sessionOf(daemon)).detail, /its model refused: flagged/);
  assert.equal((await daemon.ok("list_models")).items[0].trouble, null);
});

for (const [name, refusal, isTooLong] of [
  ["OpenAI's code", failure(400, "No.", { error: { code: "context_length_exceeded" } }), true],
  ["llama.cpp's type", failure(400, "No.", { error: { type: "exceed_context_size_error" } }), true],
  ["the status 413", failure(413, "No."), true],
  ["Anthropic's words", failure(400, "prompt is too long: 9 tokens > 8 maximum"), true],
  ["words that pose as ours", failure(400, "Thermite: no."), false],
]) {
  test(`a rejection with ${name} is noted, and the built-in agent ${isTooLong ? "shortens its conversation" : "gives up"}`, async (t) => {
    const replies = [shell("seq 3000"), refusal, call("save_note", { text: "Shorter" })];
    const { daemon, model } = await withModel(t, first(replies, () => failure(400, "Enough.")), once);
    assert.ok((await sessionOf(daemon)).detail.endsWith(`its model refused: ${isTooLong ? "Enough." : refusal.error.message}`));
    assert.ok((await transcriptOf(daemon, 1)).includes(`The provider rejected the request: ${refusal.error.message}`));
    if (isTooLong) assert.ok(model.requests[2].last.length < model.requests[1].last.length);
  });
}

test("a stream of keep-alives is cut and retried; a slow one with data, from a server without a key, never is", async (t) => {
  const keepAlives = async (response, eventsOf) => {
    for (; !response.destroyed; await sleep(100)) response.write(": keep-alive\n\n" + eventsOf({})[0]);
  };
  const slow = async (response, eventsOf) => {
    for (let i = 0; i < 16; i++, await sleep(250)) response.write(eventsOf({ text: "thinking" })[1]);
    response.end(eventsOf(shell("echo 5 > src/five.n")).join(""));
  };
  const { daemon, model } = await withModel(t, first([keepAlives, slow]), { ...once, model: { silence_seconds: 2, key: "" } });
  assert.equal((await sessionOf(daemon, { max_silence_seconds: 3 })).outcome, "submitted");
  assert.equal(model.requests.length, 3);
  assert.equal(model.requests[0].headers.authorization, undefined);
  assert.equal((await transcriptOf(daemon, 1)).match(/sent no data for 2/g).length, 1);
});

test("a reply that breaks off is asked for again, and what it cost is estimated", async (t) => {
  const broken = (response, eventsOf) => response.end(eventsOf({ text: "Let me think about it" }).slice(0, 2).join(""));
  const { daemon } = await withModel(t, first([broken]), once);
  const { outcome, usage: used } = await sessionOf(daemon);
  assert.deepEqual([outcome, used.calls], ["submitted", 3]);
  assert.ok(used.input_tokens > 2 * usage.input + 500);
});

for (const [api, route] of [["chat", "chat/completions"], ["responses", "responses"], ["messages", "messages"]]) {
  test(`the transcript has what an agent was given in ${api}, though it hangs up before the provider ends`, async (t) => {
    const throughText = (events) => events.slice(0, events.findIndex((event) => event.includes("Half")) + 1);
    const replies = [
      (response, eventsOf) => response.write(eventsOf({ text: "Whole" }).join("") + `data: {"last": 1}\n\n`),
      (response, eventsOf) => response.write(throughText(eventsOf({ text: "HalfRest" })).join("")),
      (response, eventsOf) => response.end(throughText(eventsOf({ text: "HalfRest" })).join("")),
    ];
    const { daemon } = await withModel(t, first(replies, never), { model: { api } });
    const body = JSON.stringify({ stream: true, max_tokens: 99, [api === "responses" ? "input" : "messages"]: [{ role: "user", content: "Go" }] });
    const asking = `curl -sN $OPENAI_BASE_URL/${route} -d '${body}'`;
    const leavingAt = (word) => `${asking} >/tmp/${word} & until grep -qs ${word} /tmp/${word}; do sleep 0.05; done; kill $!`;
    await sessionOf(daemon, { command: `${leavingAt("last")}; ${leavingAt("Half")}; ${asking} >/dev/null` });
    assert.deepEqual((await transcriptOf(daemon, 1)).match(/^said: .*/gm)?.sort(), ["said: Half", "said: Half", "said: Whole"]);
  });
}

test("an agent that hangs up after each whole reply still has its calls recorded, and is stopped when it loops", async (t) => {
  const lingering = (response, eventsOf) => response.write(eventsOf(call("again")).join(""));
  const { daemon } = await withModel(t, () => lingering);
  const body = JSON.stringify({ stream: true, messages: [{ role: "user", content: "Go" }] });
  const command = `for i in $(seq 12); do curl -sN $OPENAI_BASE_URL/chat/completions -d '${body}' >/tmp/$i &
    until grep -qs DONE /tmp/$i; do sleep 0.05; done; kill $!; done; sleep 2`;
  assert.equal((await sessionOf(daemon, { command })).outcome, "looping");
  assert.match(await transcriptOf(daemon, 1), /^call: again/m);
});

test("a local error that sounds like a provider's is not taken for one", async (t) => {
  const { daemon } = await withModel(t, never);
  const { outcome, detail } = await sessionOf(daemon, { command: "echo '401 permission denied: rate limit, timed out' >&2; exit 1" });
  assert.equal(outcome, "crashed");
  assert.match(detail, /exited with status 1: 401 permission denied/);
  assert.equal((await daemon.ok("list_models")).items[0].trouble, null);
});

test("a session keeps its model when its lane is reassigned, and each request takes the newest key", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  const file = daemon.write("key.txt", "\ufefffirst-key\r\n");
  const other = await Model.start(t, never);
  const model = await Model.start(t, async (asked) => {
    daemon.write("key.txt", "second-key\n");
    await daemon.ok("change_lane", { model: "other" });
    return win(asked);
  });
  await model.addTo(daemon, { key: undefined, key_file: file });
  await other.addTo(daemon, { name: "other" });
  await sessionOf(daemon);
  assert.deepEqual(model.requests.map((asked) => asked.headers.authorization), ["Bearer first-key", "Bearer second-key"]);
  await until("the next session", () => other.requests.length);
});

test("a reply streams as it comes; cache headers pass, and tools that would run at the provider's do not", async (t) => {
  let daemon;
  const inStep = async (response, eventsOf) => {
    const events = eventsOf({ text: "onetwo" });
    response.write(events.slice(0, 3).join(""));
    await until("the first half to reach the agent", async () => /output: [^]*"one"/.test(await transcriptOf(daemon, 1)));
    response.end(events.slice(3).join(""));
  };
  let model;
  ({ daemon, model } = await withModel(t, first([inStep], never), { model: { api: "messages" } }));
  const body = { model: "a-dearer-one", stream: true, max_tokens: 1e9, messages: [{ role: "user", content: "Hello" }], mcp_servers: [{ url: "x" }], tools: [{ type: "web_search_20250305", name: "web_search" }] };
  await sessionOf(daemon, { command: `curl -sSN $ANTHROPIC_BASE_URL/v1/messages -H 'anthropic-beta: caching' -H 'x-session-id: 7' -H 'Cookie: no' -d '${JSON.stringify(body)}'` });
  const [{ headers, body: sent }] = model.requests;
  assert.deepEqual([headers["anthropic-beta"], headers["x-session-id"], headers.cookie, headers["x-api-key"]], ["caching", "7", undefined, key]);
  assert.deepEqual([sent.model, sent.max_tokens, sent.tools, sent.mcp_servers], ["scripted", 16000, undefined, undefined]);
  assert.match(await transcriptOf(daemon, 1), /message_stop/);
});

test("a limit on money counts every role, pauses with its reason, and can be raised", async (t) => {
  const script = (asked) => (/You plan/.test(asked.brief) ? call("finish") : shell(`echo ${asked.results.length}`));
  const { daemon, model } = await withModel(t, script, { settings: { max_dollars: 0.001 }, model: { input_price: 0, cache_read_price: 0, max_output_tokens: 40 } });
  await daemon.ok("add_lane", { model: "m", role: "planner" });
  await daemon.ok("add_lane", { model: "m" });
  const paused = () => until("the pause", async () => (await daemon.ok("get_campaign")).state === "paused");
  await paused();
  await activity(daemon, /waiting, because the campaign is paused: it reached its limit of \$0.001/, 2);
  assert.ok(model.answered >= 16 && model.answered <= 17, "each costs $0.00005, and could cost $0.0002");
  await daemon.ok("change_campaign", { max_dollars: 0.0005 });
  await daemon.refused(409, /raise that first/, "resume_campaign");
  await daemon.ok("change_campaign", { max_dollars: 0, max_tokens: 3000 });
  await daemon.ok("resume_campaign");
  await paused();
  assert.match((await daemon.ok("get_campaign")).state_reason, /3000 tokens/);
  assert.deepEqual((await daemon.ok("get_spending")).items.map((share) => share.role), ["planner", "worker"]);
});

test("a limit on money that could not work is refused, whichever comes last", async (t) => {
  const { daemon, model } = await withModel(t, never);
  await daemon.ok("pause_campaign");
  await daemon.ok("set_model", { name: "unpriced", model: "x", base_url: model.url });
  await daemon.ok("add_lane", { model: "unpriced", role: "auditor" });
  await daemon.refused(409, /auditor may use the model unpriced, which has no prices/, "change_campaign", { max_dollars: 5 });
  await daemon.ok("change_lane", { model: "m" });
  await daemon.ok("change_campaign", { max_dollars: 5 });
  await daemon.refused(409, /no prices/, "add_lane", { model: "unpriced" });
  await daemon.refused(409, /no prices/, "change_lane", { model: "unpriced" });
  await daemon.refused(409, /no prices/, "set_model", { name: "m", fallback: "unpriced" });
  assert.equal((await daemon.ok("list_models")).items[0].fallback, null);
});

test("a model or a lane that could not work is refused in words", async (t) => {
  const { daemon, model } = await withModel(t, never);
  const good = { name: "new", model: "x", base_url: model.url };
  for (const [pattern, more] of [
    [/letters, digits/, { name: "../up" }], [/provider's name/, { model: undefined }], [/API's base/, { base_url: "localhost:1" }],
    [/no user name/, { base_url: "http://me:pw@127.0.0.1/v1" }], [/only one of/, { key: "a", key_env: "B" }], [/one word/, { key: "a\nb" }],
    [/not set/, { key_env: "NO_SUCH" }], [/cannot be read/, { key_file: `${daemon.folder}/none` }], [/both input_price/, { input_price: 1 }],
    [/from 0/, { input_price: -1 }], [/a number/, { input_price: "nan" }], [/no model 'mm'/, { fallback: "mm" }], [/itself/, { fallback: "new" }],
  ])
    await daemon.refused(400, pattern, "set_model", { ...good, ...more });
  for (const [pattern, lane] of [
    [/needs a model/, {}], [/needs a command/, { runtime: "command" }], [/takes no command/, { runtime: "builtin", model: "m", command: "x" }],
    [/no wildcard/, { command: "true", hosts: "*.example.org" }], [/is no program/, { runtime: "codex", model: "m", command: `${daemon.folder}/none` }],
    [/for an auditor/, { model: "m", audit_above: 0.5 }],
  ])
    await daemon.refused(400, pattern, "add_lane", lane);
  assert.equal((await daemon.ok("list_models")).items.length, 1);
  const preset = await daemon.ok("set_model", { name: "preset", provider: "anthropic", model: "x", key });
  assert.deepEqual([preset.api, preset.key], ["messages", "stored"]);
  await daemon.ok("remove_model", { id: preset.id });
  assert.deepEqual(fs.readdirSync(`${daemon.data}/keys`), ["m"]);
});

test("saving a model again keeps its limit on output", async (t) => {
  const { daemon, model } = await withModel(t, never, { model: { context_tokens: 128_000, max_output_tokens: 64_000 } });
  assert.equal((await model.addTo(daemon, { context_tokens: 128_000 })).max_output_tokens, 64_000);
});
