import assert from "node:assert/strict";
import { test } from "node:test";
import { servingWhere, tinyModel } from "../../tests/daemon/served.js";
import { Daemon } from "../../tests/daemon/support.js";
import { assertUsable, PHONE, signedInPage } from "./support.js";

test("a file is served from the settings, shows its figures, and talks until it is stopped", async (t) => {
  const daemon = await new Daemon(t).start();
  const template = `{% if "refuse" in messages[-1].content %}{{ raise_exception("<i>No</i>") }}{% endif %}{{ messages }}`;
  const gguf = await tinyModel(daemon, { template });
  const page = await signedInPage(t, daemon, { expected: /status of 400/ });
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("button", { name: "Serve a file" }).click();
  await page.getByLabel("Name").fill("tiny");
  await page.getByLabel("File", { exact: true }).fill(gguf);
  await page.getByRole("button", { name: "Serve", exact: true }).click();
  await page.getByRole("link", { name: "tiny" }).click();
  await page.getByText("Ready").waitFor();

  const message = page.getByRole("textbox", { name: "Message" });
  await message.fill("refuse this");
  await message.press("Enter");
  await page.getByText("template says: <i>No</i>").waitFor();
  assert.equal(await message.inputValue(), "refuse this");

  await message.fill("<b>Hello</b>");
  await message.press("Enter");
  const turns = page.getByRole("list", { name: "Conversation with tiny" }).getByRole("listitem");
  await turns.nth(1).getByRole("paragraph").filter({ hasText: /\S/ }).waitFor();
  assert.match(await turns.first().innerText(), /<b>Hello<\/b>/);
  await page.evaluate(() =>
    [...document.querySelectorAll("button")].find((each) => each.innerText === "Stop")?.click(),
  );
  await servingWhere(daemon, "tiny", ({ running }) => running === 0);
  await page.locator(".tile", { hasText: /Writes[\d,.]+ tokens\/s/ }).waitFor();
  assert.match(await page.locator(".tile", { hasText: "Memory" }).innerText(), /\d MiB/);
  await assertUsable(page);
  await page.setViewportSize(PHONE);
  await assertUsable(page);

  await page.getByRole("link", { name: "Change" }).click();
  await page.getByLabel("Conversations at once").fill("2");
  await page.getByRole("button", { name: "Save" }).click();
  await servingWhere(daemon, "tiny", ({ conversations }) => conversations === 2);
});
