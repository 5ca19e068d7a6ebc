// Makes the frozen data folder of a format, which is never made again once that format is released:
//   unshare --uts sh -c 'hostname lab && node tests/daemon/freeze.js tests/promises/format-N.tar.gz'
// It has something in every table, and what the daemon answered about it. promises.test.js opens each.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { Model, call, ended, shell, steps, tool } from "./model.js";
import { weigh } from "./overlaps.js";
import { Project } from "./projects.js";
import { tinyModel } from "./served.js";
import { Host } from "./sshd.js";
import { Daemon, sleep, until } from "./support.js";

const archive = path.resolve(process.argv[2]);
assert.ok(!fs.existsSync(archive), "a frozen folder is never made again");
const cleanUps = [];
const owner = { after: (step) => cleanUps.unshift(step) };
const daemon = new Daemon(owner);

async function addAttempts() {
  await daemon.ok("create_campaign", { kit: daemon.kit, goal: "Raise the sum, für alle", max_attempts: 500 });
  await daemon.judge("a.n", 1, { hypothesis: "More is more", idempotency_key: "first" });
  await daemon.judge("b.n", -1);
  await daemon.judge("c.sh", "echo broken; false");
  await daemon.judge("../build.sh", "x");
  await daemon.judge("undone.n", 2);
  await daemon.ok("roll_back_champion", { reason: "A test of rolling back" });
  await daemon.ok("submit_finding", { title: "Negative numbers lower the sum", text: "Seen in attempt 2", parent: 2 });
  await daemon.ok("add_rule", { text: "Prefer small numbers" });
  await daemon.ok("add_idea", { title: "Add seven" });
}

async function addSessions() {
  const model = await Model.start(owner, steps(shell("echo 7 > src/seven.n"), call("save_note", { text: "Seven helps" }), call("submit", { title: "Add seven" })));
  await model.addTo(daemon);
  await daemon.ok("add_lane", { model: "m" });
  await ended(daemon, 1);
  await daemon.ok("pause_lane");
  await daemon.ok("add_lane", { command: `echo 1 > src/kept.n; ${tool("search", { q: "seven" })}; exit 1` });
  await daemon.ok("add_lane", { role: "supervisor", command: "true" });
  await until("the supervisor", async () => (await daemon.all("list_events")).some((event) => event.kind === "supervisor.woken"));
  for (const lane of [2, 3]) await daemon.ok("pause_lane", { lane });
}

async function addRemoteVerdict() {
  const host = await Host.start(owner);
  await daemon.ok("drain_machine", { machine: 1 });
  await daemon.ok("add_machine", { ...host.machine(), dollars_per_kwh: 0.3 });
  await daemon.judge("remote.n", 3);
  await daemon.ok("drain_machine", { machine: 2 });
  await until("its rig to end", async () => (await daemon.ok("get_machine", { machine: 2 })).rigs.length === 0);
  await daemon.ok("resume_machine", { machine: 1 });
}

async function addOtherCampaigns() {
  for (const name of ["wordfreq", "goal-list", "research-question"]) {
    await daemon.cli(["kit", "example", name]);
    await daemon.ok("create_campaign", { kit: `${daemon.folder}/${name}`, shared: name === "wordfreq" });
  }
  const example = (file) => fs.readFileSync(`${daemon.folder}/${file}`, "utf8");
  const win = (kit) => example(`${kit}/examples/${fs.readdirSync(`${daemon.folder}/${kit}/examples`).find((name) => /win\.patch/.test(name))}`);
  await daemon.wait(await daemon.ok("submit_attempt", { campaign: 2, title: "A better hash", patch: win("wordfreq") }));
  await daemon.wait(await daemon.ok("submit_attempt", { campaign: 3, title: "More units", patch: win("goal-list") }));
  for (const claim of JSON.parse(example("research-question/examples/claims.json"))) await daemon.ok("submit_claim", { ...claim, verdict: undefined, contradicts: undefined, question: undefined, campaign: 4 });
  await daemon.ok("raise_question", { campaign: 4, title: "And in winter?" });
  await daemon.ok("import_history", { log: "commit\tval_bpb\tstatus\tdescription\nbaseline\t1.0\tkeep\tbaseline\nabc1234\t0.9\tkeep\twiden\n" });
  const campaign = (await daemon.ok("fork_campaign")).id;
  await daemon.ok("add_lane", { campaign, role: "auditor", command: "true" });
  await daemon.submit("surprise.n", 900, { campaign });
  await until("the audit", async () => (await daemon.all("list_events")).some((event) => event.kind === "audit.concluded"));
  await daemon.ok("queue_kernel_job", { kind: "check", kernel: "rms" });
  await until("the kernel job", async () => (await daemon.ok("get_kernel_job")).ended);
}

async function addWeighingAndFollow() {
  const project = await new Project(daemon, "moving").start();
  for (const name of ["a.n", "b.n"]) await project.win(name, 5);
  await weigh(daemon, project.id);
  await project.commit("Take one of the wins", { "src/a.n": 5 });
  await project.follow();
}

async function leaveWorkUndone() {
  await daemon.ok("change_campaign", { needs_approval: true });
  daemon.editKit("only_these_inputs = true\n", "");
  await daemon.ok("change_kit", { kit: daemon.kit });
  const held = (await daemon.submit("held.n", 4)).id;
  await until("the hold", async () => (await daemon.ok("get_attempt", { attempt: held })).state === "held");
  await sleep(10_000); // For the comparisons with the baselines.
  for (const { id, state } of await daemon.all("list_campaigns")) if (state === "running") await daemon.ok("pause_campaign", { campaign: id });
  return { held, queued: (await daemon.submit("queued.n", 5)).id };
}

// Without what describes the moment, or is worded anew for each answer.
async function collectAnswers() {
  const campaigns = (await daemon.all("list_campaigns")).map(({ id }) => ({ campaign: id }));
  const attempts = (await Promise.all(campaigns.map((each) => daemon.all("list_attempts", each)))).flat().map(({ id }) => ({ attempt: id }));
  const sessions = (await daemon.all("list_sessions")).map(({ id }) => ({ session: id }));
  const questions = [
    [[{}], "list_models list_kernel_jobs"],
    [[{ limit: 1000 }], "list_events"],
    [[{ q: "sum" }], "search search_knowledge"],
    [[{ machine: 2 }], "get_machine"],
    [campaigns, "get_campaign list_attempts list_lanes list_ideas list_instructions list_sessions get_spending get_energy get_standing get_climb"],
    [campaigns, "list_goals list_claims list_questions list_imported_runs download_champion_patch get_worth list_follows"],
    [attempts, "get_attempt get_diff get_logs get_samples"],
    [sessions, "get_transcript"],
  ];
  const answers = [];
  for (const [subjects, operations] of questions) {
    for (const [operation, given] of operations.split(" ").flatMap((name) => subjects.map((subject) => [name, subject]))) {
      const { status, answer } = await daemon.call(operation, given);
      if (status === 200) answers.push({ operation, given, answer: Buffer.isBuffer(answer) ? answer.toString() : answer });
    }
  }
  return JSON.parse(JSON.stringify(answers, (key, value) => (["activity", "waiting_for", "reproduce", "next", "serving"].includes(key) ? undefined : value)));
}

try {
  daemon.write(`${daemon.data}/thermite.toml`, 'keep_logs_for = "36500d"\n');
  await daemon.start();
  for (const step of [addAttempts, addSessions, addRemoteVerdict, addOtherCampaigns, addWeighingAndFollow]) await step();
  const viewer = await daemon.tokenFor("viewer");
  await daemon.ok("sign_in", {}, { token: viewer });
  await daemon.tokenFor("chat");
  await daemon.ok("set_model", { name: "served", gguf: await tinyModel(daemon), device: "cpu", conversations: 2, kv_cache: "q8" });
  const undone = await leaveWorkUndone();
  await daemon.stop();
  await daemon.start();
  daemon.write(`${daemon.data}/expected.json`, JSON.stringify({ viewer, ...undone, answers: await collectAnswers() }));
  await daemon.stop();
  const leftOut = ["cache", "sessions", "reserve", "daemon.url", "owner.token", "machines/box/thermited.tar.gz"].map((name) => `--exclude=./${name}`);
  execFileSync("tar", ["-czf", archive, "--sort=name", "--owner=0", "--group=0", "--numeric-owner", ...leftOut, "-C", daemon.data, "."]);
} finally {
  for (const step of cleanUps) await step();
}
