// Agents on a model that the daemon serves, while the judge times changes on the same CPUs.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { ended, transcriptOf } from "./model.js";
import { hasSamples, serversOf, smolLm, tools } from "./served.js";
import { Daemon, here, until } from "./support.js";

const clis = path.join(here, "../agents/clis/node_modules/.bin");
const skip = !hasSamples || !fs.existsSync(clis);
if (skip) console.log("SKIPPED: it needs scripts/setup-kernels --model and scripts/setup-agents");
const noOps = process.env.SLOW_TESTS ? 20 : 2;

test("the built-in agent and Pi run sessions, no-ops stay refused, and the model rests while they are timed", { skip }, async (t) => {
  const daemon = new Daemon(t);
  daemon.env.PATH = [clis, `${tools}/node/bin`, daemon.env.PATH].join(":");
  fs.rmSync(daemon.kit, { recursive: true });
  fs.cpSync(path.join(here, "../../kits/wordfreq"), daemon.kit, { recursive: true });
  daemon.editKit('clean_ups = true', "");
  daemon.editKit('budget = "1m"', 'budget = "3s"');
  await daemon.start();
  await daemon.ok("set_model", { name: "small", gguf: smolLm, max_output_tokens: 32 });
  // A limit on money needs no prices for it, and one on time leaves no attempt spare time.
  await daemon.ok("create_campaign", { kit: daemon.kit, max_dollars: 1, max_working_seconds: 3600 });
  const lanes = [await daemon.ok("add_lane", { model: "small" }), await daemon.ok("add_lane", { model: "small", runtime: "pi" })];

  const [server] = await until("its process", async () => (await serversOf(daemon)).length && serversOf(daemon));
  const ticks = () => fs.readFileSync(`/proc/${server}/stat`, "utf8").split(" ").slice(13, 15).reduce((sum, part) => sum + Number(part), 0);
  let waited = 0;
  for (let index = 0; index < noOps; index++) {
    // After each fruitless session a lane waits twice as long, unless it is resumed.
    for (const { id } of lanes) await daemon.ok("resume_lane", { lane: id });
    await until("a request", async () => (await daemon.ok("list_models")).items[0].serving.running, 400);
    const dead = `int unused_${index}(int x) { return x * ${index + 3}; }`;
    const patch = `--- a/src/tuning.h\n+++ b/src/tuning.h\n@@ -1,0 +2 @@\n+${dead}\n`;
    const { id } = await daemon.ok("submit_attempt", { title: `No-op ${index}`, patch });
    const stateOf = async () => (await daemon.ok("get_attempt", { attempt: id })).state;
    await until("its turn", async () => (await stateOf()) !== "queued", 200);
    const before = ticks();
    let last = before;
    await until("its verdict", async () => {
      const [now, { serving }] = [ticks(), (await daemon.ok("list_models")).items[0]];
      if ((await stateOf()) === "done") return true;
      last = now;
      waited = Math.max(waited, serving.queued);
    });
    const { verdict, reason } = await daemon.wait(id);
    t.diagnostic(`no-op ${index}: ${verdict}; the model's process took ${10 * (last - before)} ms meanwhile`);
    // The judge may call 1 no-op in 200 slower (kLossAlpha), which refuses it too.
    assert.match(verdict, /^(no_gain|inconclusive|slower)$/, reason);
    assert.ok(last - before <= 2, "the model worked while the judge did");
  }
  assert.ok(waited > 0, "no request ever waited for the judge");

  const { items } = await daemon.ok("list_sessions", { limit: 1000 });
  for (const lane of lanes) {
    const session = await ended(daemon, items.findLast((each) => each.lane === lane.id).id, 300);
    t.diagnostic(`${session.runtime}: ${session.outcome} ${JSON.stringify(session.usage)} ${session.detail}`);
    assert.ok(session.usage.input_tokens > 0 && session.usage.output_tokens > 0 && session.usage.dollars === 0, session.detail);
    assert.match(await transcriptOf(daemon, session.id), /^(said|call): /m);
  }
  assert.equal((await daemon.ok("get_campaign")).wins, 0);
});

test("`run --model FILE.gguf` needs nothing else", { skip }, async (t) => {
  const daemon = new Daemon(t);
  fs.symlinkSync(smolLm, `${daemon.folder}/Small model.gguf`);
  const words = ["run", "--goal", "More", "--kit", "kit", "--model", "Small model.gguf", "--context-tokens", "2048", "--workers-only", "--lanes", "1"];
  const { status, out, err } = await daemon.cli([...words, "--max-tokens", "100", "--listen", "127.0.0.1:0", "--yes"]);
  assert.equal(status, 0, out + err);
  assert.match(out, /does not show it any tools/);
  assert.match(out, /for [1-9]\d{2,} tokens/);
});
