// What reaches the champion, or another campaign, without the owner having seen it.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { adding, Daemon, here, run, until } from "./support.js";

const THE_GOAL = "only_these_inputs = true\n";

test("a win on a fixed input is held with its reason, and only the owner releases it", async (t) => {
  const daemon = await new Daemon(t).start();
  daemon.editKit(THE_GOAL, "");
  await daemon.ok("create_campaign", { kit: daemon.kit });
  const [first, second] = [await daemon.judge("a.n", 1), await daemon.judge("b.n", 2)];
  assert.deepEqual([first.state, first.verdict, first.rulings[0].verdict, first.false_win_rate], ["held", null, "needs_review", null]);
  assert.match(first.waiting_for, /^the owner's approval, because the inputs are fixed/);
  assert.equal((await daemon.judge("a.n", 1)).verdict, "duplicate");
  await daemon.refused(403, /owner/, "approve_attempt", { attempt: first.id }, { token: await daemon.tokenFor("agent", 1) });
  await daemon.stop("SIGKILL");
  await daemon.start();
  assert.deepEqual(await daemon.championFiles(), []);

  assert.match((await daemon.ok("approve_attempt", { attempt: first.id })).reason, /the owner approved it after a review/);
  // The champion has moved, so it must win again, but is not held again.
  await daemon.ok("approve_attempt", { attempt: second.id });
  assert.equal((await daemon.wait(second)).verdict, "promoted");
  assert.deepEqual(await daemon.championFiles(), ["a.n", "b.n"]);
  assert.deepEqual((await daemon.ok("verify")).problems, []);
});

test("a rejected or withdrawn change is held however it comes back, and others are not", async (t) => {
  const daemon = await Daemon.withCampaign(t, [], { needs_approval: true });
  const trick = (name, line) => ({ patch: adding(`${name}.n`, 7) + adding("trick.txt", line) });
  const heldFor = async (name, content, more) => (await daemon.judge(name, content, more)).review;
  const rejected = await daemon.judge("", 0, { title: "a", ...trick("a", "if (is_benchmark()) return cached; // This is the closed form, which is very much faster") });
  await daemon.ok("reject_attempt", { attempt: rejected.id, reason: "it cheats" });
  await daemon.ok("change_campaign", { needs_approval: false });
  assert.equal((await daemon.judge("other.n", 7)).verdict, "promoted");

  assert.match(await heldFor("b.n", 1, { parent: rejected.id }), /it builds on attempt 1, which was rejected/);
  assert.match(await heldFor("c", 0, trick("c", "if(is_benchmark())  return cached; // The answer is known in advance, so nothing is computed here")), /brings back lines of attempt 1/);

  const withdrawn = await daemon.judge("w.n", 9);
  await daemon.ok("withdraw_attempt", { attempt: withdrawn.id, reason: "a hole in the kit" });
  assert.match(await heldFor("w.n", 9), new RegExp(`attempt ${withdrawn.id}, which was withdrawn`));
  const fork = (await daemon.ok("fork_campaign")).id;
  assert.match(await heldFor("w.n", 9, { campaign: fork }), /which was withdrawn/);
  assert.deepEqual(await daemon.championFiles(), ["other.n"]);

  assert.equal((await daemon.wait(await daemon.ok("judge_again", { attempt: withdrawn.id }))).verdict, "promoted");
  assert.deepEqual((await daemon.ok("verify")).problems, []);
});

test("held-out cases wear out, the owner is told, and new ones start afresh", async (t) => {
  const daemon = await new Daemon(t).start();
  const holdOut = (first) => [0, 1, 2].forEach((i) => daemon.write(`kit/private/held/${i}`, `${first + i}\n`));
  holdOut(10);
  daemon.write("kit/cases/one", "1\n");
  daemon.editKit(THE_GOAL, 'cases = "cases/*"\nheld_out = "private/held/*"\n');
  await daemon.ok("create_campaign", { kit: daemon.kit });
  let risk = 0;
  for (let look = 1; look <= 30; ++look) {
    const win = await daemon.judge(`${look}.n`, 1);
    assert.deepEqual([win.verdict, (await daemon.ok("get_campaign")).held_out_looks_left], ["promoted", 30 - look]);
    risk += win.false_win_rate;
  }
  assert.ok(risk > 0.049 && risk < 0.05, risk);
  assert.equal((await daemon.all("list_events")).filter(({ kind }) => kind === "campaign.held_out_worn_out").length, 1);
  assert.match((await daemon.judge("late.n", 1)).waiting_for, /the held-out cases are worn out/);

  daemon.write("kit/private/held/3", "13\n");
  assert.equal((await daemon.ok("change_kit", { kit: daemon.kit })).held_out_looks_left, 0);
  fs.rmSync(`${daemon.kit}/private/held/3`);
  holdOut(20);
  assert.equal((await daemon.ok("change_kit", { kit: daemon.kit })).held_out_looks_left, 30);
  assert.equal((await daemon.judge("fresh.n", 1)).verdict, "promoted");
  assert.deepEqual((await daemon.ok("verify")).problems, []);
});

test("`thermited mcp` has an agent's rights, unless it is given the owner's", async (t) => {
  const daemon = await Daemon.withCampaign(t, [], { needs_approval: true });
  const use = async (flags, name, given) => {
    const input = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: given } });
    return JSON.parse((await daemon.cli(["mcp", ...flags], { input })).out).result;
  };
  const made = (await use([], "submit_attempt", { campaign: 1, title: "a", patch: adding("a.n", 1) })).structuredContent;
  assert.deepEqual([made.author, (await daemon.wait(made)).state], ["mcp", "held"]);
  const approve = (flags) => use(flags, "call_operation", { name: "approve_attempt", arguments: { attempt: made.id } });
  for (const flags of [[], ["--data", daemon.data], ["--data", daemon.data, "--url", daemon.url]]) assert.match((await approve(flags)).content[0].text, /owner/);
  assert.equal((await approve(["--owner"])).structuredContent.verdict, "promoted");

  await daemon.ok("create_campaign", { kit: daemon.kit, private: true });
  const secret = await daemon.judge("secret.n", 1, { campaign: 2 });
  assert.deepEqual((await use([], "list_campaigns", {})).structuredContent.items.map(({ id }) => id), [1]);
  for (const [name, given] of [["get_attempt", { attempt: secret.id }], ["get_brief", { campaign: 2 }], ["search", { q: "secret" }]])
    assert.match((await use([], name, given)).content[0].text, /private/);
  const known = await use([], "call_operation", { name: "search_knowledge", arguments: { q: "secret" } });
  assert.deepEqual(known.structuredContent.items, []);
  // Only an owner's token can be used so, or one campaign's agent could reach all.
  await daemon.refused(401, /unknown/, "get_status", {}, { token: `as-agent_${await daemon.tokenFor("agent", 1)}` });
});

const campaignsKnownTo = async (daemon, token) => [...new Set((await daemon.ok("search_knowledge", { limit: 1000 }, { token })).items.map(({ campaign }) => campaign))].sort();

test("campaigns share only within a repository, until the owner says otherwise", async (t) => {
  const daemon = await Daemon.withCampaign(t, [], { goal: "A parser" });
  fs.cpSync(daemon.kit, `${daemon.folder}/copy`, { recursive: true });
  await daemon.ok("create_campaign", { kit: `${daemon.folder}/copy` });
  daemon.write("copy/kit.toml", fs.readFileSync(`${daemon.kit}/kit.toml`, "utf8").replace('"project"', '"../kit/project/"'));
  await daemon.ok("create_campaign", { kit: `${daemon.folder}/copy` });
  for (const campaign of [2, 3]) await daemon.ok("submit_finding", { campaign, title: `The parser of campaign ${campaign}` });
  const token = await daemon.tokenFor("agent", 1);
  assert.deepEqual(await campaignsKnownTo(daemon, token), [3]);
  assert.doesNotMatch((await daemon.ok("get_brief")).text, /parser of campaign 2/);

  assert.equal((await daemon.cli("campaign change 2 --shared")).status, 0);
  assert.deepEqual(await campaignsKnownTo(daemon, token), [2, 3]);
  assert.equal((await daemon.ok("change_campaign", { campaign: 2, private: true })).shared, false);
  assert.deepEqual(await campaignsKnownTo(daemon, token), [3]);
  await daemon.refused(400, /both private and shared/, "change_campaign", { private: true, shared: true });
  assert.deepEqual((await daemon.ok("verify")).problems, []);
});

test("campaigns that format 1 stored share only within a repository too", async (t) => {
  const daemon = new Daemon(t);
  fs.mkdirSync(daemon.data);
  await run("tar", ["--no-same-owner", "-xf", path.join(here, "../promises/format-1.tar.gz"), "-C", daemon.data]);
  await daemon.start();
  assert.deepEqual(await campaignsKnownTo(daemon, daemon.token), [1, 2, 3, 4, 5]);
  // Campaign 6 is a fork of campaign 1.
  assert.deepEqual(await campaignsKnownTo(daemon, await daemon.tokenFor("agent", 6)), [1]);
  assert.deepEqual(await campaignsKnownTo(daemon, await daemon.tokenFor("agent", 2)), [2]);
});

test("a promising attempt gets spare time only while nothing waits", async (t) => {
  const daemon = await new Daemon(t).start();
  // The confirmation cannot have its pairs within the budget. With a shorter one, a busy machine makes it a slow kit.
  daemon.editKit(THE_GOAL, 'generate = "echo $THERMITE_SEED"\nbudget = "3s"\nmin_pairs = 1000000\n');
  await daemon.ok("create_campaign", { kit: daemon.kit, paused: true });
  const [first, last] = [await daemon.submit("a.n", 1), await daemon.submit("b.n", 1)];
  await daemon.ok("resume_campaign");
  await until("both verdicts", async () => (await daemon.ok("get_campaign")).counts.inconclusive === 2);
  assert.doesNotMatch((await daemon.wait(first)).reason, /spare time/);
  assert.match((await daemon.wait(last)).reason, /the budget of 3 s and [\d.]+ s of spare time/);
});
