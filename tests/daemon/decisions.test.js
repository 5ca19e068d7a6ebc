// The owner's decisions apply to what the owner saw, and every answer tells what is left after an undo.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { call, Model } from "./model.js";
import { replacing } from "./projects.js";
import { adding, Daemon, until } from "./support.js";

const reason = "a test";

test("decisions", async (t) => {
  const daemon = await new Daemon(t).start();
  /** Runs in a campaign of its own. */
  const scene = (name, settings, play) =>
    t.test(name, async (t) => {
      const campaign = (await daemon.ok("create_campaign", { kit: daemon.kit, ...settings })).id;
      const ok = (operation, given) => daemon.ok(operation, { campaign, ...given });
      await play({ t, campaign, ok, judge: (file, value, more) => daemon.judge(file, value, { campaign, ...more }) });
    });
  const on = (operation, { id }, given) => daemon.ok(operation, { attempt: id, ...given });
  const whole = (attempt) => on("get_diff", attempt, { against: "champion" });
  const marks = ({ ancestors }) => ancestors.map(({ attempt, refusal, files }) => [attempt, refusal, ...files]);

  await scene("the whole change names each attempt that comes along", { needs_approval: true }, async ({ ok, judge }) => {
    const rejected = await judge("rejected.n", 5);
    const loser = await judge("loser.n", -6, { parent: rejected.id });
    const withdrawn = await judge("withdrawn.n", -1, { parent: loser.id });
    const win = await judge("win.n", 9, { parent: withdrawn.id });
    await on("reject_attempt", rejected, { reason: "it cheats" });
    await on("withdraw_attempt", withdrawn, { reason });
    const expected = [[rejected.id, "rejected", "src/rejected.n"], [loser.id, null, "src/loser.n"], [withdrawn.id, "withdrawn", "src/withdrawn.n"]];
    const change = await whole(win);
    assert.deepEqual(marks(change), expected);
    assert.deepEqual(change.text.match(/^\+-?\d+$/gm), ["+-6", "+5", "+9", "+-1"]);
    assert.deepEqual((await on("get_diff", win)).files, ["src/win.n"]);
    assert.equal(String(await on("download_attempt_patch", win, { against: "champion" })), change.text);
    await daemon.refused(400, /against/, "get_diff", { attempt: win.id, against: "baseline" });

    const printed = await daemon.cli(`attempt diff ${win.id}`);
    assert.equal(printed.out, change.text);
    for (const text of [printed.err, (await daemon.cli(`attempt show ${win.id}`)).out, (await daemon.cli(`history ${win.id}`)).out])
      assert.match(text, /includes #1 'rejected.n', which was rejected \(owner rejected it: it cheats\): src\/rejected.n/);
    assert.match((await daemon.cli(`attempt show ${win.id}`)).out, new RegExp(`b/src/rejected.n[^]*approve ${win.id} --ruling ${change.ruling}`));

    // One that waits is merged with the present champion, without a trace on the disk.
    await ok("pause_campaign");
    const queued = await daemon.submit("queued.n", 1, { parent: rejected.id });
    await on("approve_attempt", await on("get_attempt", win));
    const objects = () => fs.readdirSync(`${daemon.data}/repositories`, { recursive: true }).length;
    const before = objects();
    assert.deepEqual([(await whole(queued)).files, marks(await whole(queued)), objects()], [["src/queued.n"], [], before]);
    // One that is judged keeps the champion that it met.
    assert.deepEqual([(await whole(win)).text, marks(await whole(win))], [change.text, expected]);
    assert.deepEqual((await whole(rejected)).files, ["src/rejected.n"]);
  });

  await scene("a decision is refused once the state that it names has moved", { needs_approval: true }, async ({ campaign, ok, judge }) => {
    const [first, second] = [await judge("a.n", 1), await judge("b.n", 2)];
    const { champion, ruling } = await whole(second);
    await on("approve_attempt", first, { champion: champion.slice(0, 7) });
    const moved = new RegExp(`champion has moved from ${champion.slice(0, 8)}.*its last win is attempt ${first.id}`);
    await daemon.refused(409, moved, "approve_attempt", { attempt: second.id, champion, ruling });
    await daemon.refused(409, moved, "reject_attempt", { attempt: second.id, champion, reason });
    await daemon.refused(409, moved, "withdraw_attempt", { attempt: first.id, champion, reason });
    await daemon.refused(409, moved, "roll_back_champion", { campaign, champion, reason });
    await daemon.refused(409, /judged since/, "approve_attempt", { attempt: second.id, ruling: 0 });
    await daemon.refused(409, /judged since/, "reject_attempt", { attempt: second.id, ruling: ruling - 1, reason });
    for (const bad of ["", "abc", "HEAD~100"]) await daemon.refused(400, /7 to 40 digits/, "approve_attempt", { attempt: second.id, champion: bad });
    const stale = await on("get_attempt", second);
    assert.deepEqual([stale.state, stale.stale, stale.approved], ["held", true, false]);
    assert.match((await daemon.cli(`attempt list ${campaign}`)).out, /held, stale/);

    await daemon.wait(await on("approve_attempt", second, { ruling }));
    await daemon.refused(409, /does not end with attempt/, "roll_back_champion", { campaign, win: first.id, reason });
    assert.equal((await ok("roll_back_champion", { win: second.id, reason })).champion_attempt, first.id);
  });

  /** The held win builds on a change that the champion has from a twin, so its diff does not show that change. */
  async function winAboveATwin(judge, promote) {
    const ancestor = await judge("shared.n", 0);
    await promote(await judge("twin", 0, { patch: adding("shared.n", 0) + adding("twin.n", 1) }));
    const win = await judge("win.n", 50, { parent: ancestor.id });
    assert.deepEqual([win.state, (await whole(win)).files], ["held", ["src/win.n"]]);
    return { ancestor, win };
  }

  await scene("an approval does not cover a change that has grown", { needs_approval: true }, async ({ campaign, ok, judge }) => {
    const { ancestor, win } = await winAboveATwin(judge, (twin) => on("approve_attempt", twin));
    await ok("roll_back_champion", { reason });
    await ok("change_campaign", { needs_approval: false });
    const again = await daemon.wait(await on("approve_attempt", win));
    assert.deepEqual([again.state, again.approved, await daemon.championFiles(campaign)], ["held", false, []]);
    assert.match(again.waiting_for, /more than was approved/);
    assert.deepEqual(marks(await whole(win)), [[ancestor.id, null, "src/shared.n"]]);
    assert.equal((await on("approve_attempt", win)).verdict, "promoted");
  });

  await scene("nor does an auditor's clearance", { paused: true }, async ({ t, campaign, ok, judge }) => {
    const model = await Model.start(t, ({ brief }) => {
      const answer = brief.includes("shared.n") ? "object" : "no_objection";
      return call("conclude_audit", { code: /with the code (\w+)\./.exec(brief)[1], answer, reason });
    });
    await model.addTo(daemon);
    const lane = (await ok("add_lane", { model: "m", role: "auditor" })).id;
    await daemon.ok("pause_lane", { lane });
    await ok("resume_campaign");
    const { ancestor, win } = await winAboveATwin(judge, () => {});
    await ok("roll_back_champion", { reason });
    await daemon.ok("resume_lane", { lane });
    await until("the objection", async () => (await on("get_attempt", win)).audit.state === "objected");
    assert.deepEqual([model.requests.length, await daemon.championFiles(campaign)], [2, []]);
    assert.match(model.requests[1].brief, new RegExp(`includes the change of attempt ${ancestor.id}, which was not promoted`));
  });

  await scene("an approval lapses if what it builds on is rejected", { needs_approval: true }, async ({ ok, judge }) => {
    const [other, ancestor] = [await judge("other.n", 1), await judge("ancestor.n", 2)];
    const win = await judge("win.n", 3, { parent: ancestor.id });
    await ok("pause_campaign");
    for (const each of [other, win]) await on("approve_attempt", each);
    await on("reject_attempt", ancestor, { reason });
    await ok("resume_campaign");
    assert.match((await daemon.wait(win)).waiting_for, /which was rejected/);
  });

  await scene("a held win keeps its measurements however it ends", { needs_approval: true }, async ({ ok, judge }) => {
    const [winner, rival] = [await judge("110", 0, { patch: replacing("start.n", 100, 110) }), await judge("120", 0, { patch: replacing("start.n", 100, 120) })];
    const [rejected, stopped] = [await judge("rejected.n", 20), await judge("stopped.n", 20)];
    await on("approve_attempt", winner);
    assert.deepEqual((await whole(rival)).conflicts, ["src/start.n"]);
    assert.equal((await on("approve_attempt", rival)).verdict, "conflict");
    await on("reject_attempt", rejected, { reason });
    await ok("stop_campaign");
    for (const [attempt, verdict] of [[rival, "conflict"], [rejected, "forbidden"], [stopped, "error"]]) {
      const ended = await on("get_attempt", attempt);
      assert.deepEqual([ended.verdict, ended.gain, ended.metrics], [verdict, 0.2, attempt.metrics]);
      assert.ok((await on("get_samples", attempt)).items.length > 0);
    }
  });

  await scene("an undo shows with its reason, and takes back what the win had reached", { target: 110 }, async ({ campaign, ok, judge }) => {
    const first = await judge("a.n", 1);
    const dropped = await judge("more of a", 0, { patch: "--- a/src/a.n\n+++ b/src/a.n\n@@ -1 +1 @@\n-1\n+2\n" });
    const [repeated, last] = [await judge("b.n", 1), await judge("c.n", 20)];
    await until("the target", async () => /reached its target/.test((await ok("get_campaign")).state_reason));
    const after = await ok("roll_back_champion", { reason: "too hard to read" });
    assert.deepEqual([after.state, after.wins, after.rolled_back, after.has_changes], ["paused", 3, 1, true]);
    assert.match(after.state_reason, /^a rollback has put it below the limit/);
    const report = String(await ok("export_report"));
    assert.match(report, /3 promoted, 1 undone/);
    const texts = [report, (await ok("get_brief")).text, (await daemon.cli(`attempt list ${campaign}`)).out, (await daemon.cli("history")).out];
    for (const text of texts) assert.match(text, /undone[^#]*too hard to read/);
    assert.equal((await on("get_attempt", last)).undo_reason, "too hard to read");

    const { judged_again } = await on("withdraw_attempt", first, { reason: "it cheats" });
    assert.match((await on("get_attempt", dropped)).undo_reason, /was withdrawn \(it cheats\).*does not merge/);
    assert.match((await on("get_attempt", repeated)).undo_reason, new RegExp(`judged again as attempt ${judged_again[0]}$`));
    const empty = await ok("get_campaign");
    assert.deepEqual([empty.wins, empty.has_changes, empty.champion === empty.baseline], [0, false, false]);
  });

  await scene("a withdrawal keeps what a later win mended in others", {}, async ({ ok, judge }) => {
    const withdrawn = await judge("w.n", 1);
    for (const name of "xz") await judge(name, 0, { patch: adding(`${name}.n`, 5) + adding(`${name}-bug.txt`, "bug") });
    const removing = (name) => `--- a/src/${name}-bug.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-bug\n`;
    await judge("mend both", 0, { patch: removing("x") + removing("z") + adding("y.n", 1) });
    const { judged_again } = await on("withdraw_attempt", withdrawn, { reason });
    for (const id of judged_again) assert.equal((await daemon.wait(id)).verdict, "promoted");
    assert.deepEqual(String(await ok("download_champion_patch")).match(/(?<=^\+\+\+ b\/src\/).*/gm), ["x.n", "y.n", "z.n"]);
  });

  await scene("a held win that a later one brought along ends, and says so", { needs_approval: true }, async ({ campaign, ok, judge }) => {
    const first = await judge("a.n", 1);
    const second = await judge("b.n", 1, { parent: first.id });
    const last = await judge("c.n", 1, { parent: second.id });
    await on("approve_attempt", last);
    for (const earlier of [first, second]) assert.match((await on("get_attempt", earlier)).reason, new RegExp(`already, through attempt ${last.id}`));
    await ok("roll_back_champion", { reason });
    assert.match((await daemon.cli(`champion patch ${campaign}`)).err, /the patch is empty/);
    assert.deepEqual((await whole(await daemon.wait(await on("judge_again", second)))).files, ["src/b.n"]);
  });

  await scene("wins are listed in the order of their promotion", { needs_approval: true }, async ({ campaign, judge }) => {
    const wins = [await judge("a.n", 1), await judge("b.n", 1), await judge("c.n", 1)];
    for (const place of [2, 0, 1]) await daemon.wait(await on("approve_attempt", wins[place]));
    const listed = await daemon.all("list_attempts", { campaign, order: "promotion", limit: 2 });
    assert.deepEqual(listed.map(({ title }) => title), ["b.n", "a.n", "c.n"]);
    await daemon.refused(400, /takes no author/, "list_attempts", { campaign, order: "promotion", author: "owner" });
  });

  assert.deepEqual((await daemon.ok("verify")).problems, []);
});
