// The four real CLIs, in the real sandbox, against a scripted model. `scripts/setup-agents` installs them.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Model, call, ended, key, shell, steps, transcriptOf, usage } from "./model.js";
import { Daemon, here } from "./support.js";

const folders = [path.join(here, "../agents/clis/node_modules/.bin"), path.join(here, "../../build/tools/node/bin")];
const isInstalled = folders.every((folder) => fs.existsSync(folder));
if (!isInstalled) console.log("SKIPPED: the CLIs are not installed; run scripts/setup-agents");

const pairs = [
  ["pi", "chat"], ["pi", "messages"], ["pi", "responses"], ["opencode", "chat"],
  ["codex", "responses"], ["codex", "chat"], ["claude", "messages"], ["claude", "chat"],
];
for (const [runtime, api] of pairs) {
  test(`${runtime} edits code, hears a message and is promoted, with a model that speaks ${api}`, { skip: !isInstalled }, async (t) => {
    const daemon = new Daemon(t);
    daemon.env.PATH = [...folders, daemon.env.PATH].join(":");
    await daemon.start();
    await daemon.ok("create_campaign", { kit: daemon.kit, max_attempts: 1 });
    const script = steps(call("shell", { command: "echo 5 > src/five.n; env" }, "I will add five."), call("search", { q: "five" }), shell("cat src/five.n"), call("submit", { title: "Add five" }));
    const model = await Model.start(t, async (asked) => {
      if (asked.results.length === 0) await daemon.ok("message_lane", { text: "Mind the gap" });
      return script(asked);
    });
    await model.addTo(daemon, { api });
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
    assert.match(model.requests[0].brief, /raise sum/);
    assert.match(model.requests[1].said.at(-1), /From the owner: Mind the gap/);
    assert.match(model.requests[1].last, /THERMITE_LANE=1/);
    assert.match(model.requests[2].last, /"items"/);
    for (const asked of model.requests) assert.ok(asked.headers.authorization === `Bearer ${key}` && !JSON.stringify(asked.body).includes(key));
    assert.match(transcript, /said: I will add five\.\ncall: .*five\.n[^]*result: [^]*THERMITE_LANE/);
  });
}
