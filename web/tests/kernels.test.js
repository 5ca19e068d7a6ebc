import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { Daemon, run, thermited } from "../../tests/daemon/support.js";
import { assertUsable, PHONE, signedInPage } from "./support.js";

test("kernels are checked, a model is timed against the bandwidth, and a prompt shows as text", async (t) => {
  const daemon = await new Daemon(t).start();
  const model = `${daemon.folder}/tiny.gguf`;
  await run(path.join(thermited, "../tests/kernels/write_tiny_model"), ["llama", model]);
  const page = await signedInPage(t, daemon);
  await page.getByRole("link", { name: "Kernels" }).click();
  await page.getByText("No jobs yet").waitFor();
  const queue = async (task, fields = {}) => {
    await page.getByRole("button", { name: "New job" }).click();
    await page.getByLabel("Task").selectOption(task);
    for (const [label, value] of Object.entries(fields))
      await page.getByRole("dialog").getByLabel(label, { exact: true }).fill(value);
    await page.getByRole("button", { name: "Queue", exact: true }).click();
  };

  await queue("check");
  await page
    .getByRole("table", { name: "Checks" })
    .getByRole("row", { name: /gemv\/Q4_K.*passed/ })
    .waitFor();
  await queue("generate", { Model: model, Prompt: "<b>bold</b>", Tokens: "4" });
  await page.getByText("<b>bold</b>").waitFor();
  await queue("model", { Model: model, Tokens: "8" });
  assert.match(await page.getByRole("table", { name: "Timings" }).innerText(), /decode[^]* of [^]*\d%/);
  await assertUsable(page);
  await page.setViewportSize(PHONE);
  await page.reload();
  await page.getByRole("table", { name: "Timings" }).waitFor();
  await assertUsable(page);
});
