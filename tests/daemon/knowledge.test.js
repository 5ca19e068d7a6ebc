import assert from "node:assert/strict";
import { test } from "node:test";
import { never, withModel } from "./model.js";
import { Daemon, until } from "./support.js";

const FINDING = { title: "Interning the tokens halves the parser's allocations", text: "Seen in the profile" };

test("a finding from one campaign is in the brief of another, until its evidence is withdrawn", async (t) => {
  const { daemon, model } = await withModel(t, never, { settings: { goal: "Make the parser allocate less" } });
  await daemon.ok("create_campaign", { kit: daemon.kit });
  const evidence = await daemon.judge("a.n", 1, { campaign: 2, title: "Intern tokens" });
  const finding = await daemon.ok("submit_finding", { campaign: 2, parent: evidence.id, ...FINDING });
  await daemon.ok("submit_finding", { campaign: 2, parent: finding.id, title: "So fewer tokens would help more" });
  await daemon.ok("submit_finding", { campaign: 2, title: "Tomatoes like warmth" });
  const failure = await daemon.judge("b.n", -1, { campaign: 2, title: "Memoise the parser" });

  // The one that a lane's agent gets, and the one for other agents.
  const briefs = async () => {
    const asked = model.requests.length;
    await daemon.ok("add_lane", { model: "m" });
    await until("the lane's request", () => model.requests.length > asked);
    return [model.requests.at(-1).brief, (await daemon.ok("get_brief")).text];
  };
  for (const brief of await briefs()) {
    assert.match(brief, /From other campaigns[^]*Interning the tokens[^]*Memoise the parser/);
    assert.match(brief, new RegExp(`failure, measured on ${failure.machine}`));
    assert.doesNotMatch(brief, /Tomatoes/);
  }
  await daemon.ok("withdraw_attempt", { attempt: evidence.id, reason: "the profile was of a debug build" });
  for (const brief of await briefs()) {
    assert.doesNotMatch(brief, /Intern/);
    assert.match(brief, /Memoise the parser/);
  }
  assert.deepEqual((await daemon.ok("search_knowledge", { q: "tokens" })).items, []);
  assert.equal((await daemon.ok("verify")).whole, true);
});

test("a private campaign and its forks are kept from other campaigns' agents, and from nobody else", async (t) => {
  const daemon = await Daemon.withCampaign(t, [], { goal: "A parser" });
  await daemon.ok("create_campaign", { kit: daemon.kit, private: true });
  await daemon.ok("fork_campaign", { campaign: 2 });
  for (const campaign of [1, 2, 3]) await daemon.ok("submit_finding", { campaign, ...FINDING });
  const seenBy = async (token, more) => (await daemon.ok("search_knowledge", { q: "interned token", ...more }, { token })).items.map(({ campaign }) => campaign);
  const [first, second] = [await daemon.tokenFor("agent", 1), await daemon.tokenFor("agent", 2)];
  assert.deepEqual([await seenBy(first), await seenBy(first, { from: 2 }), await seenBy(second), await seenBy(daemon.token)], [[1], [], [2, 1], [3, 2, 1]]);
  assert.doesNotMatch((await daemon.ok("get_brief")).text, /From other campaigns/);

  await daemon.ok("change_campaign", { campaign: 2, private: false });
  assert.deepEqual(await seenBy(first), [2, 1]);
  assert.match((await daemon.ok("get_brief")).text, /From other campaigns/);
  assert.deepEqual((await daemon.all("search_knowledge", { limit: 1 })).map(({ attempt }) => attempt), [3, 2, 1]);
  assert.deepEqual([await seenBy(first, { basis: "measured" }), await seenBy(first, { kind: "failure" }), await seenBy(first, { q: '"token" OR* (' })], [[], [], []]);
  assert.match((await daemon.cli("knowledge allocations --basis opinion")).out, /finding +opinion .* Interning/);
  assert.equal((await daemon.ok("verify")).whole, true);
});
