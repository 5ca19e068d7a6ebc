// The four real CLIs, in the real sandbox, against a scripted model that has a real one's name, since each CLI words
// its requests by that name. `scripts/setup-agents` installs them.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Model, call, ended, failure, key, shell, steps, transcriptOf, usage } from "./model.js";
import { Daemon, here } from "./support.js";

const folders = [path.join(here, "../agents/clis/node_modules/.bin"), path.join(here, "../../build/tools/node/bin")];
const isInstalled = folders.every((folder) => fs.existsSync(folder));
if (!isInstalled) console.log("SKIPPED: the CLIs are not installed; run scripts/setup-agents");

const edit = "echo 5 > src/five.n; env; find ~ -type f -size -9k -exec grep -h token- {} +";
const direct = [call("shell", { command: edit }, "I will add five."), call("search", { q: "five" }), shell("cat src/five.n"), call("submit", { title: "Add five" })];
// With gpt-5.5, Codex offers an MCP server's tools only to a search. With later models, only to JavaScript.
const searching = [direct[0], call("tool_search", { query: "thermite submit search", limit: 20 }), direct[1], direct[3]];
const script = (tool, given, text) => call("exec", { input: `text(await tools.${tool}(${JSON.stringify(given)}))` }, text);
const scripting = [script("exec_command", { cmd: edit }, "I will add five."), script("mcp__thermite__search", { q: "five" }), script("mcp__thermite__submit", { title: "Add five" })];

const [old, renewed] = ["old-token-0123456789abcdefghij", "new-token-0123456789abcdefghij"];
const logins = {
  codex: { tokens: { access_token: old, refresh_token: "once-only-token-0123456789abc", account_id: "account-7" }, last_refresh: "2020-01-01T00:00:00Z" },
  claude: { claudeAiOauth: { accessToken: old, refreshToken: "once-only-token-0123456789abc", expiresAt: 1 } },
};

const cases = [
  ["pi", "chat", "google/gemini-3-pro"], ["pi", "messages", "claude-opus-5-1"], ["pi", "responses", "gpt-5.5"], ["opencode", "chat", "deepseek-v4"],
  ["codex", "responses", "gpt-5.5", searching], ["codex", "chat", "gpt-5.5", searching],
  ["codex", "responses", "gpt-6.1-sol", scripting, logins.codex], ["codex", "chat", "gpt-6-astra", scripting],
  ["claude", "messages", "claude-opus-5-1", direct, logins.claude], ["claude", "chat", "google/gemini-3-pro"],
];
for (const [runtime, api, name, replies = direct, login] of cases) {
  test(`${runtime} edits code, hears a message and is promoted, with ${name} over ${api}${login ? " and a log-in" : ""}`, { skip: !isInstalled }, async (t) => {
    const daemon = new Daemon(t);
    daemon.env.PATH = [...folders, daemon.env.PATH].join(":");
    await daemon.start();
    await daemon.ok("create_campaign", { kit: daemon.kit, max_attempts: 1 });
    const model = await Model.start(t, async (asked) => {
      if (asked.headers.authorization === `Bearer ${old}`) return failure(401, "The token has expired");
      if (asked.results.length === 0) await daemon.ok("message_lane", { text: "Mind the gap" });
      return steps(...replies)(asked);
    });
    const renewals = [];
    model.renew = (body, response) => renewals.push(body) && response.end(JSON.stringify({ access_token: renewed, refresh_token: "next-only-token-0123456789abc", expires_in: 3600 }));
    const login_file = login && daemon.write("login/auth.json", JSON.stringify(login));
    await model.addTo(daemon, { model: name, ...(login ? { key: undefined, login_file } : { api }) });
    await daemon.ok("add_lane", { runtime, model: "m" });
    const session = await ended(daemon, 1, 120);
    const transcript = await transcriptOf(daemon, 1);
    assert.equal(session.outcome, "submitted", `${session.detail}\n${transcript}`);
    assert.equal((await daemon.wait(session.attempt)).verdict, "promoted");
    assert.deepEqual(await daemon.championFiles(), ["five.n"]);

    const calls = model.answered;
    assert.deepEqual({ ...session.usage, dollars: 0 }, {
      calls, input_tokens: calls * usage.input, output_tokens: calls * usage.output, cache_read_tokens: calls * usage.cached, cache_write_tokens: 0, dollars: 0,
    });
    assert.ok(Math.abs(session.usage.dollars - calls * 154e-6) < 1e-9);
    const [first, second, ...later] = model.requests.slice(-calls);
    assert.match(first.brief, /raise sum/);
    assert.match(second.said.at(-1), /From the owner: Mind the gap/);
    for (const asked of later) assert.equal(JSON.stringify(asked.body).match(/Mind the gap/g).length, 1);
    assert.match(second.last, /THERMITE_LANE=1/);
    assert.match(later.at(-1).results.map((result) => result.text).join(), /items/);
    for (const asked of [first, second, ...later]) {
      assert.deepEqual([asked.api, asked.headers.authorization], [api, `Bearer ${login ? renewed : key}`]);
      assert.doesNotMatch(JSON.stringify(asked.body), new RegExp(`${key}|-token-0123`));
    }
    assert.match(transcript, /said: I will add five\.\ncall: .*five\.n[^]*result: [^]*THERMITE_LANE/);
    if (!login) return;
    assert.deepEqual(renewals.map((body) => /once-only/.test(body)), [true]);
    assert.match(fs.readFileSync(login_file, "utf8"), /new-token[^]*next-only/);
    if (runtime === "codex") assert.equal(first.headers["chatgpt-account-id"], "account-7");
    if (runtime === "claude") assert.ok(/oauth-/.test(first.headers["anthropic-beta"]) && !first.headers["x-api-key"]);
  });
}
