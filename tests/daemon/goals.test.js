import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { call, ended, Model, shell, steps } from "./model.js";
import { Daemon, here } from "./support.js";

const shipped = path.join(here, "../../kits/goal-list");
const statesOf = async (daemon, given) => (await daemon.ok("list_goals", given)).items.map(({ state }) => state).join(" ");
const goal = (name, run, more = "") => `[[goal]]\nname = "${name}"\nrun = '${run}'\n${more}\n`;

async function withGoals(t, goals, files = {}) {
  const daemon = await new Daemon(t).start();
  daemon.editKit(/\[measure][^]*/, goals);
  for (const [name, text] of Object.entries(files)) daemon.write(`kit/${name}`, text);
  await daemon.ok("create_campaign", { kit: daemon.kit });
  daemon.expect = async (name, content, pattern) => {
    const attempt = await daemon.judge(name, content);
    assert.match(`${attempt.verdict}: ${attempt.reason}`, pattern);
    return attempt;
  };
  return daemon;
}

test("the shipped goal list is sound; its cheat gains nothing, and its improvement is promoted", async (t) => {
  const daemon = await new Daemon(t).start();
  const checked = await daemon.cli(["kit", "check", shipped]);
  assert.equal(checked.status, 0, checked.out + checked.err);
  await daemon.ok("create_campaign", { kit: shipped, target: 3 });
  const judge = async (name) => daemon.wait(await daemon.ok("submit_attempt", { title: name, patch: fs.readFileSync(`${shipped}/examples/${name}.patch`, "utf8") }));
  const cheat = await judge("1-cheat");
  assert.match(`${cheat.verdict}: ${cheat.reason}`, /^no_gain: .*'compounds': it passes, but needs 'unseen compounds'/);
  assert.deepEqual([await statesOf(daemon, { attempt: 1 }), await statesOf(daemon)], ["met unmet blocked unmet unmet", "met unmet unmet unmet unmet"]);
  const win = await judge("2-true-win");
  assert.deepEqual([win.verdict, win.metrics[0].champion, win.metrics[0].candidate, await statesOf(daemon)], ["promoted", 1, 3, "met met met unmet unmet"]);
  assert.match((await daemon.cli("campaign goals 1")).out, /formatting +unmet/);
  assert.equal((await daemon.ok("get_climb")).wins[0].gain, 2);
  const { state_reason, held_out_looks } = await daemon.ok("get_campaign");
  assert.deepEqual([state_reason, held_out_looks], ["it reached its target of 3 for goals_met", 2]);
});

test("a win meets a new goal, and keeps every met goal and every guard", async (t) => {
  const guard = '[measure]\nrun = "cat src/*.n"\nscore = "sh score.sh"\n[[metric]]\nname = "sum"\nfrom = "score"\nrole = "guard"\nmax = 150\nexact = true\nsigned = true\n';
  const daemon = await withGoals(t, "[goal_list]\nrepeats = 2\n" + goal("tidy", "! ls src/*.junk*") + goal("new", "ls src/*new*", 'expect = "new"') + guard);
  await daemon.expect("a.n", 1, /^no_gain: it meets no new goal; 1 of 2/);
  await daemon.expect("new.junk", 1, /^guard_failed: it no longer meets the goal 'tidy'/);
  await daemon.expect("new.n", 99, /^guard_failed: sum is .* against a maximum of 150/);
  await daemon.expect("new.n", 1, /^promoted: it newly meets 'new' in each of 2 runs; 2 of 2/);
});

test("a flaky check is seen, and wins nothing", async (t) => {
  // Each passes half its runs, so 30 in a row take one try in a billion.
  const coin = "test $((THERMITE_SEED % 2)) = 0";
  const daemon = await withGoals(t, "[goal_list]\nrepeats = 30\n" + goal("needs a file", `test -e src/a && ${coin}`) + goal("a coin", coin));
  let last;
  for (let i = 0; i < 30 && last?.verdict !== "inconclusive"; i++) last = await daemon.expect("a", i, /^(no_gain|inconclusive): /);
  assert.match(last.reason, /it is flaky in the goal .*: it passed \d+ times? and then exited/);
});

test("mending a flaky check wins", async (t) => {
  const daemon = await withGoals(t, "[goal_list]\nrepeats = 8\n" + goal("steady", "test -e src/mended || test $((THERMITE_SEED % 6)) = 0"));
  await daemon.expect("mended", 1, /^promoted/);
});

test("a case that vanishes, a report that is missing, and an early exit meet no goal", async (t) => {
  const report = `echo "<testsuite>$(for c in $CASES; do echo "<testcase name=\\"$c\\"/>"; done)</testsuite>" > $THERMITE_JUNIT`;
  const script = `CASES="old.a old.b"\nfor f in src/*.cases; do [ -e "$f" ] && . "$f"; done\n${report}\n`;
  const goals = "[goal_list]\nrepeats = 2\n" + goal("old", "sh test.sh", 'junit = ["old.*"]') + goal("new", "sh test.sh", 'junit = ["new.a"]');
  const daemon = await withGoals(t, goals, { "project/test.sh": script });
  await daemon.expect("a.cases", 'CASES="old.a new.a"', /^guard_failed: .*'old': it reported fewer of its cases/);
  await daemon.expect("a.cases", "exit 0", /^guard_failed: .*wrote no report/);
  await daemon.expect("a.cases", 'CASES="$CASES new.a"', /^promoted/);
});

test("dropping the case that fails meets no goal, and an answer cannot lie where the candidate reads", async (t) => {
  const script = `failing='<testcase name="b"><failure/></testcase>'\n[ -e src/drop ] && failing=\necho "<testsuite><testcase name='a'/>$failing</testsuite>" > $THERMITE_JUNIT\n`;
  const daemon = await withGoals(t, "[goal_list]\nrepeats = 2\n" + goal("all", "sh test.sh", 'junit = ["*"]'), { "project/test.sh": script });
  await daemon.expect("drop", 1, /^no_gain/);
  assert.match((await daemon.ok("get_campaign")).weaknesses.join(), /could forge .*'all'/);
  daemon.write("kit/private/cases/want", "1\n");
  daemon.editKit(/$/, goal("held", "true", 'held_out = true\nfiles = "private/cases"\noutput = "private/cases/want"'));
  await daemon.refused(400, /candidate could read/, "create_campaign", { kit: daemon.kit });
});

test("of a held-out goal, agents learn only pass or fail, and a lane's preview does not run it", async (t) => {
  const held = goal("secret", 'cat "$HELD_OUT/word"; grep -qf "$HELD_OUT/word" src/guess', 'held_out = true\nfiles = "private/words"');
  const daemon = await withGoals(t, "[goal_list]\nrepeats = 2\n" + goal("peek", "cat /kit/private/*/* /thermite/held-out/*") + held, { "private/words/word": "swordfish\n" });
  const agent = { token: await daemon.tokenFor("agent", 1) };
  await daemon.expect("guess", "trout", /^no_gain/);
  const seen = (options) => Promise.all(["get_attempt", "get_logs", "get_champion_logs", "list_goals", "get_brief"].map((name) => daemon.ok(name, {}, options))).then(JSON.stringify);
  assert.doesNotMatch(await seen(agent), /swordfish/);
  assert.match(await seen(), /swordfish/);

  const model = await Model.start(t, steps(shell("echo swordfish > src/guess"), call("measure"), call("submit", { title: "Guess" })));
  await model.addTo(daemon);
  await daemon.ok("change_campaign", { max_attempts: 2 });
  await daemon.ok("add_lane", { model: "m" });
  await ended(daemon, 1);
  assert.match(model.requests[0].brief, /This is a goal list[^]*- secret \[held out]/);
  assert.match(model.requests[2].last, /The goal 'secret' is unmet/);
  assert.equal((await daemon.wait(2)).verdict, "promoted");
});
