// ROUNDS=200 tests/daemon/small-disk node --test tests/daemon/crash.test.js

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { aboutProcess, processesOf } from "./sshd.js";
import { Daemon, adding, git, sleep, until } from "./support.js";

const rounds = Number(process.env.ROUNDS ?? 12);
const disk = process.env.SMALL_DISK;
const skip = !disk && "needs the file system that small-disk makes";

function fillDisk() {
  const file = fs.openSync(`${disk}/filler`, "a");
  assert.throws(() => {
    for (const block = Buffer.alloc(1 << 20); ; ) fs.writeSync(file, block);
  }, /ENOSPC/);
  fs.closeSync(file);
}

const freeDisk = () => fs.rmSync(`${disk}/filler`, { force: true });

async function killAgainAndAgain(t, daemon, withFullDisk) {
  let state = 1;
  const random = (below) => (state = (state * 48271) % 2147483647) % below;
  await daemon.start();
  await daemon.ok("create_campaign", { kit: daemon.kit });
  const kinds = [["n", 1, "promoted"], ["n", 2, "promoted"], ["n", -1, "slower"], ["sh", "sleep 99 & sleep 0.1", "no_gain"]];
  const sent = [];
  const seen = { sandboxes: 0, unanswered: 0, noRoom: 0 };
  // As a client should: the same key again, until there is an answer.
  const send = async (entry) => {
    const given = { title: entry.name, patch: adding(entry.name, entry.content), idempotency_key: entry.name };
    const answer = await daemon.call("submit_attempt", given).catch((error) => assert.equal(error.name, "TypeError", error.stack));
    if (answer?.status === 201) entry.id = answer.answer.id;
    if (answer && answer.status !== 201) assert.ok(withFullDisk && [500, 507].includes(answer.status) && !/rollback|transaction/i.test(answer.answer.detail), answer.answer.detail);
    if (answer?.status !== 201) seen[answer ? "noRoom" : "unanswered"]++;
  };

  for (let round = 0; round < rounds; round++) {
    let alive = true;
    const submitting = (async () => {
      for (let i = 0; alive; i++, await sleep(random(150))) {
        const [ending, content, verdict] = kinds[random(kinds.length)];
        if (sent.every((entry) => entry.id)) sent.push({ name: `${round}-${i}.${ending}`, content, verdict });
        await send(sent.at(-1));
      }
    })();
    await sleep(random(500));
    if (withFullDisk) {
      fillDisk();
      await sleep(random(300));
      if (random(3) === 0) freeDisk();
      await sleep(random(100));
    }
    seen.sandboxes += processesOf(daemon).length > 1;
    await daemon.stop("SIGKILL");
    alive = false;
    await submitting;
    await until("the daemon's processes to end", () => processesOf(daemon).length === 0, 10);
    if (random(4) === 0) {
      daemon.launch();
      await sleep(random(40));
      await daemon.stop("SIGKILL");
    }
    await daemon.start();
    if (withFullDisk) freeDisk();
    await sleep(withFullDisk ? 600 : 0);
    // An attempt whose judging breaks off ten times is set aside, which a slow machine would reach.
    if (round % 4 === 3) {
      const first = (await daemon.all("list_attempts", { order: "oldest" })).find((each) => !each.verdict);
      if (first) await daemon.wait(first.id);
    }
  }

  if (!sent.at(-1).id) await send(sent.at(-1));
  for (const entry of sent) assert.equal((await daemon.wait(entry.id)).verdict, entry.verdict, JSON.stringify(await daemon.wait(entry.id)));
  const attempts = await daemon.all("list_attempts", { order: "oldest" });
  assert.deepEqual(attempts.map((each) => each.id), sent.map((each) => each.id));
  const verdicts = (await daemon.all("list_events")).filter((event) => event.data.final).map((event) => event.attempt);
  assert.deepEqual(verdicts.sort((a, b) => a - b), sent.map((each) => each.id));
  assert.deepEqual(await daemon.championFiles(), sent.filter((each) => each.verdict === "promoted").map((each) => each.name).sort());

  const repository = `${daemon.data}/repositories/${fs.readdirSync(`${daemon.data}/repositories`).find((name) => name.endsWith(".git"))}`;
  const { champion } = await daemon.ok("get_campaign");
  assert.equal(await daemon.stop(), 0);
  assert.equal(await git(repository, "rev-parse", "champion"), champion);
  const references = await git(repository, "for-each-ref", "--sort=version:refname", "--format=%(refname:lstrip=2) %(objectname)", "refs/attempts");
  assert.deepEqual(references.split("\n"), attempts.map((each) => `${each.id} ${each.commit}`));
  await git(repository, "fsck", "--strict");
  assert.equal((await daemon.cli("verify")).status, 0);
  assert.deepEqual(processesOf(daemon), []);
  t.diagnostic(JSON.stringify({ rounds, attempts: sent.length, ...seen }));
}

test("kill -9 at random moments loses nothing", (t) => killAgainAndAgain(t, new Daemon(t), false));

test("nor does it with a disk that fills at random moments", { skip }, (t) => {
  t.after(freeDisk);
  return killAgainAndAgain(t, new Daemon(t, disk), true);
});

test("a full disk pauses work and says so, blames no proposal, and work resumes by itself", { skip }, async (t) => {
  t.after(freeDisk);
  const daemon = await new Daemon(t, disk).start();
  await daemon.ok("create_campaign", { kit: daemon.kit });
  const attempt = await daemon.submit("writes.sh", "sleep 3; head -c 10000000 /dev/zero > object");
  const sleeper = await until("its sandbox", () => processesOf(daemon).find((pid) => aboutProcess(pid, "cmdline") === "sleep\x003\x00"));
  // The build must write only after the disk is full, however long the filling takes.
  process.kill(sleeper, "SIGSTOP");
  fillDisk();
  process.kill(sleeper, "SIGCONT");
  await until("the pause", async () => {
    const { verdict, reason, waiting_for } = await daemon.ok("get_attempt");
    assert.equal(verdict, null, `${reason}, with ${fs.statfsSync(disk).bavail} blocks free`);
    return /nearly full/.test(waiting_for);
  });
  assert.equal((await daemon.ok("get_health")).status, "disk_low");
  await daemon.refused(507, /nearly full/, "submit_finding", { title: "x" });
  await until("the event", async () => (await daemon.all("list_events")).some((event) => event.kind === "disk.low"));
  freeDisk();
  assert.deepEqual((await daemon.wait(attempt)).rulings.map((ruling) => ruling.verdict), ["no_gain"]);
  assert.match(daemon.log, /warning the disk is nearly full/);
});

test("an emptied ledger is damage to verify and to serve", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  await daemon.stop("SIGKILL");
  fs.truncateSync(`${daemon.data}/ledger.sqlite`);
  const verified = await daemon.cli("verify");
  assert.equal(verified.status, 1);
  assert.match(verified.out, /missing or empty/);
  assert.equal(await daemon.launch(), null);
  assert.match(daemon.log, /missing or empty/);
  assert.ok(fs.statSync(`${daemon.data}/ledger.sqlite-wal`).size > 0, "what could still be rescued is kept");
});

test("SIGTERM does not wait for work that never ends, and the next try clears up after it", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  // A backup waits for this lock, as it would for a packing of the repository.
  const [repository] = fs.readdirSync(`${daemon.data}/repositories`);
  const objects = fs.openSync(`${daemon.data}/repositories/${repository}/objects`, "r");
  assert.equal(spawnSync("flock", ["3"], { stdio: ["ignore", "ignore", "inherit", objects] }).status, 0);
  const out = `${daemon.folder}/out`;
  const cut = assert.rejects(daemon.ok("back_up", { to: `${out}/backup` }));
  await until("the backup's draft", () => fs.existsSync(out) && fs.readdirSync(out).length > 0);
  assert.equal(await daemon.stop(), 0);
  await cut;
  assert.match(daemon.log, /stopped without waiting/);
  fs.closeSync(objects);
  await daemon.start();
  await daemon.ok("back_up", { to: `${out}/backup` });
  assert.deepEqual(fs.readdirSync(out), ["backup"]);
});
