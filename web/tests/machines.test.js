import assert from "node:assert/strict";
import { test } from "node:test";
import { Host, hasSsh } from "../../tests/daemon/sshd.js";
import { Daemon } from "../../tests/daemon/support.js";
import { assertUsable, PHONE, signedInPage } from "./support.js";

test("a machine is drained, added, priced and removed, and each figure names it", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  const page = await signedInPage(t, daemon, { expected: /400/ });
  const dialog = page.getByRole("dialog");
  const act = async (label, submit, fields = {}) => {
    await page.getByRole("button", { name: label }).click();
    for (const [name, value] of Object.entries(fields)) await dialog.getByLabel(name, { exact: true }).fill(value);
    await dialog.getByRole("button", { name: submit, exact: true }).click();
  };

  await page.goto("/machines/1");
  await act("Drain", "Drain", { "Seconds left for its jobs": "0" });
  await page.getByText("drained", { exact: true }).waitFor();
  const attempt = await daemon.submit("a.n", 1);
  await page.getByRole("navigation").getByRole("link", { name: "Machines" }).click();
  await page.getByRole("row", { name: /sum.*1 CPU.*No active machine/ }).waitFor();
  await act("Add a machine", "Add", { Host: "<b>" });
  await dialog.getByRole("alert").getByText(/<b>/).waitFor();
  await assertUsable(page);
  await dialog.getByRole("button", { name: "Cancel" }).click();
  if (!hasSsh) return t.diagnostic("the rest needs sshd");

  const { url, config } = (await Host.start(t)).machine();
  await act("Add a machine", "Add", { Host: url, Name: "attic", "OpenSSH config": config, "Dollars a kWh": "0.3" });
  assert.equal((await daemon.wait(attempt)).machine, "attic");
  await page.getByRole("row", { name: /attic.*active.*0 of 1 device busy.*\d/ }).waitFor();
  await page.goto(`/attempts/${attempt.id}`);
  assert.match(
    await page.getByRole("region", { name: "Where and how" }).innerText(),
    /attic[^]*cpu\d[^]*namespaces[^]*of electricity/,
  );
  await page.goto("/campaigns/1");
  await page.getByRole("region", { name: "Machines and energy" }).getByText("attic").waitFor();

  await page.goto("/machines/2");
  await page.getByRole("row", { name: /cpu\d.*Idle.*\d W/ }).waitFor();
  await act("Change", "Save", { "Dollars an hour": "2" });
  await dialog.waitFor({ state: "detached" });
  assert.equal((await daemon.ok("get_machine", { machine: 2 })).dollars_per_hour, 2);
  await assertUsable(page);
  await page.setViewportSize(PHONE);
  await assertUsable(page);
  await act("Remove", "Remove");
  await page.getByText("removed", { exact: true }).waitFor();
  await page.goto("/machines");
  await assertUsable(page);
});
