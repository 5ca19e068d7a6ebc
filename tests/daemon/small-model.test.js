// A real llama-server with a model far too small for the work. `scripts/setup-kernels --model` installs both.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";
import { activity, ended, transcriptOf } from "./model.js";
import { Daemon, here, until } from "./support.js";

const tools = path.join(here, "../../build/tools");
const skip = !process.env.SLOW_TESTS || !fs.existsSync(`${tools}/models/small-Q8_0.gguf`);
if (skip) console.log("SKIPPED: it takes two minutes; run scripts/setup-kernels --model, and set SLOW_TESTS=1");

async function freePort() {
  const server = net.createServer();
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

test("a weak model gives recorded failures and never a stall, through all three APIs and for Codex", { skip }, async (t) => {
  const port = await freePort();
  const daemon = new Daemon(t);
  daemon.env.PATH = [path.join(here, "../agents/clis/node_modules/.bin"), `${tools}/node/bin`, daemon.env.PATH].join(":");
  await daemon.start();
  await daemon.ok("create_campaign", { kit: daemon.kit });
  const model = { name: "small", model: "small", base_url: `http://127.0.0.1:${port}`, context_tokens: 16_384, max_output_tokens: 48 };
  await daemon.ok("set_model", model);
  await daemon.ok("add_lane", { model: "small" });
  await activity(daemon, /the model small did not answer/);

  const flags = ["--model", `${tools}/models/small-Q8_0.gguf`, "--host", "127.0.0.1", "--port", port, "--ctx-size", 16_384, "--parallel", 1, "--seed", 1, "--offline"];
  const server = spawn(`${tools}/llama/bin/llama-server`, flags, { stdio: "ignore", env: { HOME: daemon.folder } });
  t.after(() => server.kill("SIGKILL"));

  for (const [runtime, api] of [["builtin", "chat"], ["builtin", "messages"], ["builtin", "responses"], ["codex", "chat"]]) {
    await daemon.ok("set_model", { name: "small", api });
    await daemon.ok("change_lane", { runtime });
    await daemon.ok("resume_lane");
    const session = await ended(daemon, await until("a session", async () => (await daemon.ok("get_lane")).session), 400);
    await daemon.ok("pause_lane");
    await until("the pause", async () => !(await daemon.ok("get_lane")).session);
    t.diagnostic(`${runtime}, ${api}: ${session.outcome} ${JSON.stringify(session.usage)} ${session.detail}`);
    assert.match(session.outcome, /^(no_change|looping|crashed|submitted)$/);
    assert.ok(session.runtime === runtime && session.usage.input_tokens > 0 && session.usage.output_tokens > 0);
    assert.match(await transcriptOf(daemon, session.id), /^(said|call): /m);
  }
  await daemon.ok("change_lane", { runtime: "builtin" });
  const { last_session } = await daemon.ok("resume_lane");
  await ended(daemon, last_session + 2, 200);
  assert.equal((await daemon.ok("get_campaign")).state, "running");
});
