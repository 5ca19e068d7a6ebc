#!/usr/bin/env node
// bench/soak.mjs [MINUTES]: three campaigns, eight lanes, a rig over SSH and three open dashboards, under random kills.
// It prints the table of docs/figures.md, and fails if anything is lost or grows. Needs sshd and Chromium.
// The daemon and the rig are killed only in the first third, since a process that keeps dying cannot show a leak.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { Model, call, failure, shell, steps } from "../tests/daemon/model.js";
import { Host, aboutProcess, freePort, processesWith, signal, statusNumber } from "../tests/daemon/sshd.js";
import { Daemon, adding, sleep, thermited, until } from "../tests/daemon/support.js";
import { launchBrowser } from "../web/tests/support.js";

const minutes = Number(process.argv[2] ?? 45);
const cleanUps = [];
const owner = { after: (step) => cleanUps.unshift(step) };
let seed = 1;
const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
let began;
const elapsed = () => (Date.now() - began) / (60_000 * minutes);

// First, since it exits where there is no browser, and would leave the daemon running.
const browser = await launchBrowser();
owner.after(() => browser.close());
const daemon = new Daemon(owner);
daemon.env.TMPDIR = path.dirname(daemon.write("tmp/.keep", ""));
const flags = ["--listen", `127.0.0.1:${await freePort()}`, "--lease", "10s", "--keep-builds", "8"];
const host = await Host.start(owner);

async function startCampaigns() {
  await daemon.ok("create_campaign", { kit: daemon.kit });
  for (const name of ["wordfreq", "nbody"]) {
    const kit = path.join(daemon.folder, name);
    execFileSync(thermited, ["kit", "example", name, "--out", kit]);
    const manifest = fs.readFileSync(`${kit}/kit.toml`, "utf8");
    fs.writeFileSync(`${kit}/kit.toml`, manifest.replace('budget = "1m"', 'budget = "3s"'));
    await daemon.ok("create_campaign", { kit });
  }
  const count = (file) => `sleep 8; echo $((THERMITE_SESSION * (1 + THERMITE_SESSION % 2))) > src/${file}.n`;
  const work = steps(shell(count("model")), call("measure"), call("submit", { title: "Count on" }));
  const model = await Model.start(owner, (asked) => {
    model.requests.length = 0;
    return random(30) === 0 ? failure(500, "a bad moment") : work(asked);
  });
  await model.addTo(daemon);
  // The mark makes each binary a new one, since a lane that repeats itself is made to wait.
  const tune = (name) =>
    `sleep 50; sed -i "/ mark /d; s/#define ${name} .*/#define ${name} $((1 << THERMITE_SESSION % 5 + SHIFT))/" src/tuning.h
     echo "__attribute__((used)) static const int mark = $THERMITE_SESSION;" >> src/tuning.h`;
  const lanes = [
    { campaign: 1, model: "m" },
    { campaign: 1, command: count("command") },
    { campaign: 2, command: `SHIFT=10; ${tune("BUCKETS")}` },
    { campaign: 3, command: `SHIFT=0; ${tune("LANES")}` },
  ];
  for (const lane of [...lanes, ...lanes]) await daemon.ok("add_lane", lane);
}

async function openDashboards() {
  const context = await browser.newContext({ baseURL: daemon.url });
  const errors = [];
  context.on("weberror", (event) => errors.push(event.error().stack));
  const pages = [];
  for (const route of [(await daemon.ok("create_sign_in_link")).url, "/campaigns/1", "/campaigns/1/lanes"]) {
    pages.push(await context.newPage());
    await pages.at(-1).goto(route);
    await pages.at(-1).locator("nav").first().waitFor();
  }
  return { pages, errors };
}

// As a client should: the same key again, until there is an answer. Each patch has a known verdict.
async function keepSubmitting(sent) {
  for (let number = 1; elapsed() < 1; number++, await sleep(15_000)) {
    const name = `own${number}.n`;
    const [value, verdict] = number % 4 === 0 ? [1, "promoted"] : [-1, "slower"];
    const given = { title: name, patch: adding(name, value), idempotency_key: name };
    const { id } = await until("an answer", () => daemon.ok("submit_attempt", given).catch(() => null));
    sent.push({ id, name, verdict });
  }
}

function familyOf(heads) {
  const parents = new Map(processesWith().map((pid) => [pid, statusNumber(pid, "PPid")]));
  const descends = (pid) => pid > 1 && (heads.includes(pid) || descends(parents.get(pid)));
  return [...parents.keys()].filter(descends);
}

const faults = {
  async daemon() {
    await daemon.stop("SIGKILL");
    await daemon.start(...flags);
  },
  rig: () => host.rigs().forEach((pid) => signal(pid, "SIGKILL")),
  async link() {
    host.cut();
    await sleep(1000 * random(15));
    host.mend();
  },
  // A job's or an agent's. All in it ends with its init.
  async sandbox() {
    const heads = () => [daemon.process.pid, ...host.rigs()];
    const boxes = () => familyOf(heads()).filter((pid) => aboutProcess(pid, "cmdline") === "/.init\0");
    const found = await until("a sandbox", () => boxes().length > 0 && boxes());
    signal(found[random(found.length)], "SIGKILL");
  },
};

async function keepKilling(counts) {
  while (await sleep(5000 + random(20_000), elapsed() < 0.99)) {
    const names = elapsed() < 1 / 3 ? Object.keys(faults) : ["link", "sandbox", "sandbox", "sandbox"];
    const name = names[random(names.length)];
    counts[name] = (counts[name] ?? 0) + 1;
    await faults[name]();
  }
}

const descriptors = (pid) => spawnSync("ls", [`/proc/${pid}/fd`], { encoding: "utf8" }).stdout.split("\n").length - 1;

function megabytes(...folders) {
  const sizes = spawnSync("du", ["-skc", ...folders], { encoding: "utf8" }).stdout;
  return Number(/(\d+)\s+total/.exec(sizes)[1]) / 1024;
}

// Each has the least growth that counts. All may also grow by a fifth.
const gauges = [
  ["Daemon's memory, MiB", 5, (own) => statusNumber(own, "RssAnon") / 1024],
  ["Daemon's descriptors", 10, descriptors],
  ["Daemon's threads", 5, (own) => statusNumber(own, "Threads")],
  ["Rig's memory, MiB", 5, (_, rig) => statusNumber(rig, "RssAnon") / 1024],
  ["Rig's descriptors", 10, (_, rig) => descriptors(rig)],
  ["Processes", 10, (own, rig) => familyOf([own, rig]).length],
  ["Scratch and cache, MiB", 5, () => megabytes(`${daemon.data}/cache`, `${daemon.data}/sessions`, daemon.env.TMPDIR)],
  ["Rig's folder, MiB", 5, () => megabytes(host.home)],
  [
    "The record, MiB",
    Infinity,
    () => megabytes(daemon.data) - megabytes(`${daemon.data}/cache`, `${daemon.data}/sessions`),
  ],
];

async function keepSampling(ninths) {
  for (; elapsed() < 1; await sleep(5000)) {
    const values = gauges.map(([, , read]) => read(daemon.process.pid, host.rigs()[0]));
    if (values.every(Number.isFinite)) (ninths[Math.min(Math.floor(9 * elapsed()), 8)] ??= []).push(values);
  }
}

function report(ninths) {
  const median = (ninth, gauge) => ninth.map((values) => values[gauge]).sort((a, b) => a - b)[ninth.length >> 1];
  const row = (cells) => console.log(`| ${cells.join(" | ")} |`);
  row(["Median, up to minute", ...ninths.map((_, i) => ((i + 1) * minutes) / 9).map(Math.round)]);
  row(["---", ...ninths.map(() => "---")]);
  return gauges.flatMap(([name, least], gauge) => {
    const medians = ninths.map((ninth) => median(ninth, gauge));
    row([name, ...medians.map(Math.round)]);
    return medians[8] > Math.max(1.2 * medians[4], medians[4] + least) ? [name] : [];
  });
}

async function checkRecord(sent) {
  for (let lane = 1; lane <= 8; lane++) await daemon.ok("pause_lane", { lane });
  const all = async () =>
    (await Promise.all([1, 2, 3].map((campaign) => daemon.all("list_attempts", { campaign })))).flat();
  await until("the queues to empty", async () => (await sleep(1000), await all()).every((each) => each.verdict), 600);
  await faults.daemon();
  const attempts = await all();
  const byId = new Map(attempts.map((each) => [each.id, each]));
  for (const { id, name, verdict } of sent)
    assert.deepEqual([byId.get(id).title, byId.get(id).verdict], [name, verdict]);
  const events = await daemon.all("list_events");
  const ids = (list) => list.sort((a, b) => a - b);
  const decided = events.filter((event) => event.data.final).map((event) => event.attempt);
  assert.deepEqual(ids(decided), ids([...byId.keys()]), "one verdict each");
  assert.deepEqual(
    attempts.filter((each) => /error|crashed|build_failed|incorrect/.test(each.verdict)),
    [],
    "a kill was blamed",
  );
  const wins = sent.filter((each) => each.verdict === "promoted").map((each) => each.name);
  assert.deepEqual(
    (await daemon.championFiles()).filter((name) => name.startsWith("own")),
    wins.sort(),
  );
  assert.deepEqual((await daemon.ok("verify")).problems, []);
  const sessions = events.filter((event) => event.kind === "session.started");
  const lately = sessions.filter((event) => Date.parse(event.time) > began + 60_000 * minutes - 600_000);
  assert.equal(new Set(lately.map((event) => event.data.lane)).size, 8, "every lane still works");
  const remote = attempts.filter((each) => each.machine === "box").length;
  assert.ok(remote > 0);
  return `${attempts.length} attempts, ${remote} of them judged over SSH, and ${sessions.length} sessions`;
}

try {
  await daemon.start(...flags);
  await daemon.ok("add_machine", host.machine());
  await startCampaigns();
  const { pages, errors } = await openDashboards();
  const [sent, kills, ninths] = [[], {}, []];
  began = Date.now();
  await Promise.all([keepSubmitting(sent), keepKilling(kills), keepSampling(ninths)]);
  const growing = report(ninths);
  console.log(`\nKills and cuts: ${JSON.stringify(kills)}`);
  console.log(await checkRecord(sent));
  await daemon.ok("change_campaign", { name: "Still live" });
  await pages[1].getByRole("heading", { name: "Still live" }).waitFor();
  assert.deepEqual(errors, []);
  assert.equal(await daemon.stop(), 0);
  await until("every process to end", () => processesWith(daemon.data).length + host.rigs().length === 0);
  assert.deepEqual(growing, []);
  console.log("Nothing was lost, and nothing grew but the record.");
} catch (error) {
  console.error(daemon.log.slice(-5000));
  throw error;
} finally {
  for (const step of cleanUps) await step();
}
