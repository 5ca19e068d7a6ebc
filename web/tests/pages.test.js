import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { call, ended, key, Model, shell, steps } from "../../tests/daemon/model.js";
import { Daemon, git } from "../../tests/daemon/support.js";
import { assertUsable, DESKTOP, newPage, PHONE, settled, signedInPage } from "./support.js";

const MARKUP = `<img src=x onerror=alert(1)><b>bold</b>`;
const MORE_RULES = `
[[metric]]
name = "second"
from = "score"
better = "higher"
role = "goal"
exact = true
signed = true
min = 1

[[monitor]]
name = "level"
run = "echo 7"
min = 5

[[metric]]`;

const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
const region = (page, name) => page.getByRole("region", { name, exact: true });
const rows = (page) => page.locator("tbody .attempt-link");

async function submitDialog(page, opener, fields, submit) {
  await press(page, opener);
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) {
    const field = dialog.getByLabel(label, { exact: true });
    await (value.label ? field.selectOption(value) : field.fill(value));
  }
  await press(dialog, submit);
  await page.waitForFunction(() => !document.querySelector("dialog:not(:has([role=alert]))"));
  assert.deepEqual(await dialog.getByRole("alert").allInnerTexts(), []);
}

test("every page shows markup as text, and is usable on a desktop and a phone, in light and dark", async (t) => {
  const daemon = new Daemon(t);
  daemon.editKit("\n[[metric]]", MORE_RULES);
  daemon.editKit('score = "sh score.sh"', 'score = "sh score.sh; echo METRIC second=3"');
  await daemon.start();
  await daemon.ok("create_campaign", { kit: daemon.kit, name: MARKUP, goal: MARKUP });
  await daemon.judge("a.n", 5, { title: MARKUP });
  await daemon.judge("b.n", -2, { title: "x".repeat(400) });
  await daemon.judge("c.sh", `echo '${MARKUP}'; false`, { title: MARKUP, hypothesis: MARKUP, parent: 2 });
  await daemon.ok("change_campaign", { needs_approval: true, max_attempts: 4 });
  const model = await Model.start(
    t,
    steps(
      call("shell", { command: `echo 3 > src/d.n; echo '${MARKUP}'` }, MARKUP),
      call("submit", { title: MARKUP, hypothesis: MARKUP }),
    ),
  );
  await model.addTo(daemon, { model: MARKUP });
  await daemon.ok("add_idea", { title: MARKUP, detail: MARKUP });
  await daemon.ok("add_rule", { text: MARKUP, reason: MARKUP });
  await daemon.ok("add_lane", { model: "m" });
  assert.equal((await daemon.wait((await ended(daemon, 1)).attempt)).state, "held");
  await daemon.ok("pause_lane");

  const tabs = ["", "/attempts", "/tree", "/lanes", "/ideas", "/instructions", "/settings"].map(
    (tab) => `/campaigns/1${tab}`,
  );
  for (const [viewport, colorScheme] of [
    [DESKTOP, "light"],
    [PHONE, "dark"],
  ]) {
    const page = await signedInPage(t, daemon, { viewport, colorScheme });
    for (const address of ["/", ...tabs, "/attempts/3", "/attempts/4", "/sessions/1", "/settings"]) {
      await page.goto(address);
      await page.getByText(MARKUP).first().waitFor();
      await assertUsable(page);
      assert.equal(await page.locator("main img, main b").count(), 0, address);
      if (address === "/campaigns/1") await page.getByRole("heading", { name: /^Second against/ }).waitFor();
      if (address === "/attempts/3")
        for (const name of ["Hypothesis", "Change", "Logs"])
          await region(page, name).getByText(MARKUP).first().waitFor();
      if (address === "/attempts/4") {
        assert.equal(await region(page, "Paired samples").getByLabel("Metric").inputValue(), "sum");
        await region(page, "Monitor: level").locator("canvas").waitFor();
        for (const kind of ["said", "call", "result"])
          await page.locator(`.transcript .${kind}`, { hasText: MARKUP }).first().waitFor();
      }
    }
    await page.close();
  }
});

test("50 MB of output and a diff of 7 MB put only a little on the page", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  const flood = "yes 'a line of a very long log' | head -c 50000000; echo; echo the last line";
  await daemon.judge("flood.sh", `${flood}; false`);
  const lines = "+int x = 1; /* many lines */\n".repeat(200_000) + `+${"y".repeat(1_000_000)}\n`;
  await daemon.ok("pause_campaign");
  await daemon.ok("submit_attempt", {
    title: "Large",
    patch: `--- /dev/null\n+++ b/src/large.c\n@@ -0,0 +1,200001 @@\n${lines}`,
  });
  await daemon.ok("create_campaign", { kit: daemon.kit });
  await daemon.ok("add_lane", { campaign: 2, command: `[ $THERMITE_SESSION = 1 ] || sleep 600; ${flood}` });
  await ended(daemon, 1, 150);
  const page = await signedInPage(t, daemon);
  const assertSmall = async () => {
    await settled(page);
    const [characters, elements] = await page.evaluate(() => [
      document.body.textContent.length,
      document.querySelectorAll("*").length,
    ]);
    assert.ok(
      characters < 300_000 && elements < 10_000,
      `${page.url()} has ${characters} characters in ${elements} elements`,
    );
  };

  await page.goto("/attempts/1");
  await press(page, "Show what came before");
  await page.locator("pre", { hasText: /bytes left out[^]*the last line/ }).waitFor();
  await assertSmall();
  await page.goto("/attempts/2");
  await press(page, "Show more lines");
  assert.ok((await page.locator(".added .hljs-comment").count()) > 400);
  await assertSmall();
  await page.goto("/sessions/1");
  await press(page, "Later");
  await page.locator("button:enabled", { hasText: "Earlier" }).waitFor();
  await assertSmall();
  await press(page, "Last page");
  await page.locator(".transcript .note").last().waitFor();
  await page.locator("button:disabled", { hasText: "Later" }).waitFor();
  await assertSmall();
});

test("a diff shows odd names, a rename, a binary file and a missing last newline", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  await daemon.ok("pause_campaign");
  const folder = `${daemon.folder}/change`;
  daemon.write("change/src/start.n", "100\n");
  await git(folder, "init");
  await git(folder, "add", ".");
  await git(folder, "commit", "-m", "Start");
  fs.renameSync(`${folder}/src/start.n`, `${folder}/src/moved.n`);
  daemon.write("change/src/a b/c d.bin", "\0\x01");
  daemon.write(`change/src/café "x" y'`, "++ one\n\rdiff --git a/z b/z\nlast");
  await git(folder, "add", ".");
  const patch = `${await git(folder, "diff", "--cached", "--binary", "-M")}\n`;
  await daemon.submit("a.n", 1);

  const page = await signedInPage(t, daemon);
  // A submitted patch may hold no binary file.
  await page.route("**/attempts/1/diff?*", (route) =>
    route.fulfill({ json: { text: patch, next: null, ancestors: [] } }),
  );
  await page.goto("/attempts/1");
  await page.locator(".diff").waitFor();
  assert.deepEqual(await page.locator(".diff > div > div").allTextContents(), [
    ...["src/a b/c d.bin", "new file mode 100644", "GIT binary patch"],
    ...[`src/café "x" y'`, "new file mode 100644", "@@ -0,0 +1,3 @@"],
    ...["1 +++ one", "2 +\rdiff --git a/z b/z", "3 +last", "\\ No newline at end of file"],
    ...["src/moved.n", "rename from src/start.n", "rename to src/moved.n"],
  ]);
});

test("a deep link survives signing in, and the page catches up after a restart of the daemon", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  await daemon.judge("early.n", -1);
  const page = await newPage(t, daemon, { expected: /net::ERR_|status of 40[014]/ });
  await page.goto("/sign-in#spent");
  await page.getByText("That link did not work").waitFor();
  await assertUsable(page);
  await page.goto("/campaigns/1/attempts?show=slower");
  await page.getByLabel("Or paste a token").fill(daemon.token);
  await press(page, "Sign in");
  await rows(page).getByText("early.n").waitFor();

  await daemon.stop("SIGKILL");
  await page.getByText("The daemon does not answer").waitFor();
  const address = new URL(daemon.url).host;
  // On another port, so that the page cannot hear of this attempt while it happens.
  await daemon.start();
  await daemon.judge("missed.n", -2);
  await daemon.stop();
  await daemon.start("--listen", address);
  await rows(page).getByText("missed.n").waitFor();
  await daemon.judge("live.n", -3);
  await rows(page).getByText("live.n").waitFor();
  assert.equal(await page.getByText("The daemon does not answer").count(), 0);

  await page.goto("/campaigns/1?metric=gone");
  await page.getByRole("link", { name: "Reset the chart" }).click();
  await region(page, "The climb").locator("canvas").waitFor();
  await page.goto("/attempts/99");
  await page.getByRole("alert").getByText("There is no attempt 99").waitFor();
  await page.goto("/settings");
  await press(page, "Sign out");
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.deepEqual(await page.context().cookies(), []);
});

test("the chart and the keyboard reach attempts, and the overview counts from the last visit", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  for (const [name, amount] of [
    ["apple.n", 1],
    ["pear.n", -1],
  ])
    await daemon.judge(name, amount);
  const page = await signedInPage(t, daemon);
  await page.locator(".tile", { hasText: /^Wins1from 2 attempts/ }).waitFor();
  await page.goto("/campaigns/1");
  await region(page, "The climb").getByRole("group").press("ArrowLeft");
  await page.locator(".tip", { hasText: "#2 pear.n" }).waitFor();
  const plot = await region(page, "The climb").locator(".u-over").boundingBox();
  await page.mouse.move(plot.x + 0.1 * plot.width, plot.y + 50);
  await page.mouse.down();
  await page.mouse.move(plot.x + 0.4 * plot.width, plot.y + 50, { steps: 3 });
  await page.mouse.up();
  await page.getByRole("group", { name: "1 promotion among verdicts 1 to 1" }).press("ArrowRight");
  await page.locator(".tip", { hasText: "#1 apple.n" }).waitFor();
  const dot = await page.locator(".halo").boundingBox();
  await page.mouse.click(dot.x + dot.width / 2, dot.y + dot.height / 2);
  await page.waitForURL("/attempts/1");
  await page.goBack();
  await page.waitForURL("/campaigns/1?first=1&last=1");
  await settled(page);

  await page.keyboard.press("/");
  await page.locator("input[type=search]:focus").pressSequentially("apple");
  await rows(page).getByText("pear.n").waitFor({ state: "detached" });
  await rows(page).getByText("apple.n").waitFor();
  await page.locator("input[type=search]").blur();
  for (const name of ["j", "Enter"]) await page.keyboard.press(name);
  await page.getByRole("heading", { name: "apple.n" }).waitFor();

  for (const [name, amount] of [
    ["plum.n", 1],
    ["fig.n", 1],
    ["lime.n", -1],
  ])
    await daemon.judge(name, amount);
  await page.clock.setFixedTime(Date.now() + 8 * 3600_000);
  for (const name of ["g", "o"]) await page.keyboard.press(name);
  await page.locator(".tile", { hasText: /^New wins2from 3 attempts/ }).waitFor();
  await press(page, "Mark as seen");
  await page.locator(".tile", { hasText: /^New wins0from 0 attempts/ }).waitFor();

  // What arrives on a page that was left open is still new in the morning.
  await page.clock.setFixedTime(Date.now() + 12 * 3600_000);
  await daemon.judge("night.n", 1);
  await page.locator(".tile", { hasText: /^New wins1from 1 attempt/ }).waitFor();
  await page.clock.setFixedTime(Date.now() + 16 * 3600_000);
  await page.reload();
  await page.locator(".tile", { hasText: /^New wins1from 1 attempt/ }).waitFor();

  await daemon.ok("roll_back_champion", { reason: "a test" });
  await page.getByText("3 wins of 6 attempts, 1 rolled back").waitFor();
});

test("an owner's forms change the daemon, and a viewer gets none", async (t) => {
  const daemon = await Daemon.withCampaign(t, [], { needs_approval: true, max_plateau: 50 });
  await daemon.judge("held.n", 1);
  const page = await signedInPage(t, daemon, { expected: /status of 409/ });

  await page.goto("/settings");
  const model = await Model.start(t, steps(shell("true")));
  const fields = {
    Name: "local",
    "Provider's model id": "scripted",
    Provider: { label: "Another" },
    "Base URL": model.url,
    Key: key,
    "Input price": "0.5",
    "Output price": "1",
  };
  await submitDialog(page, "Add a model", fields, "Add");
  await submitDialog(page, "Change", { "Output price": "2" }, "Save");
  const [added] = (await daemon.ok("list_models")).items;
  assert.deepEqual([added.base_url, added.key, added.input_price, added.output_price], [model.url, "stored", 0.5, 2]);
  await submitDialog(page, "Create a token", { Name: "guest" }, "Create");
  const token = await region(page, "Tokens").locator("code").innerText();
  await press(page, "Create a token");
  await page.getByLabel("Name", { exact: true }).fill("guest");
  await press(page, "Create");
  await page.getByRole("alert").getByText("The name 'guest' is taken").waitFor();

  await page.goto("/campaigns/1/settings");
  await page.getByLabel("Dollars").fill("12.5");
  await page.getByLabel("Hours of judging").fill("1.5");
  await page.getByLabel("Attempts without a win").fill("");
  await press(page, "Save");
  await page.getByText("Saved").waitFor();
  const campaign = await daemon.ok("get_campaign");
  assert.deepEqual(
    [campaign.max_dollars, campaign.max_judging_seconds, campaign.max_plateau, campaign.needs_approval],
    [12.5, 5400, null, true],
  );

  const guest = await signedInPage(t, daemon, { token });
  for (const [address, text] of [
    ["/", "held.n"],
    ["/attempts/1", "Won, and held"],
    ["/campaigns/1/lanes", "No lane yet"],
    ["/settings", "guest (viewer)"],
  ]) {
    await guest.goto(address);
    await guest.getByText(text).first().waitFor();
    await settled(guest);
    assert.equal(
      await guest.getByRole("button", { name: /Approve|Reject|Add|Pause|Create|Change/ }).count(),
      0,
      address,
    );
  }

  await page.goto("/attempts/1");
  await submitDialog(page, "Reject", { Reason: "too clever" }, "Reject");
  await region(page, "Verdict").getByText("rejected it: too clever").waitFor();
  await submitDialog(page, "Build on this", { Idea: "Be plainer" }, "Queue the idea");
  assert.deepEqual(
    (await daemon.all("list_ideas")).map(({ title, builds_on }) => [title, builds_on]),
    [["Be plainer", [1]]],
  );
  await press(page, "Judge again");
  await page.waitForURL("/attempts/2");
  await region(page, "Verdict").getByText("Won, and held").waitFor();

  await guest.close();
  await page.goto("/settings");
  await press(page.getByRole("row", { name: "guest" }), "Revoke");
  await press(page.getByRole("dialog"), "Revoke");
  await page.getByRole("row", { name: "guest" }).waitFor({ state: "detached" });
  await daemon.refused(401, /revoked/, "get_status", {}, { token });
});
