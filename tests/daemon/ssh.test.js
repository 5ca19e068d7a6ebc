import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Host, aboutProcess, hasSsh, processesWith, signal } from "./sshd.js";
import { Daemon, adding, run, until } from "./support.js";

const skip = !hasSsh;
if (skip) console.log("SKIPPED: needs ssh and sshd; install openssh-client and openssh-server");

const gates = [];

// A winning attempt whose build waits until the test lets it go on. Its step stays in the champion, so only the
// latest one waits.
async function gated(daemon, name) {
  const seconds = `600.${randomInt(1e9)}`;
  const patch = adding(`${name}.n`, 1) + adding(`gate${gates.push(seconds)}.sh`, `[ "$(ls src/gate*.sh | tail -n 1)" != "$0" ] || sleep ${seconds}; true`);
  const { id } = await daemon.ok("submit_attempt", { title: name, patch });
  const sleepers = () => processesWith(`sleep\0${seconds}\0`);
  const attempt = () => daemon.ok("get_attempt", { attempt: id });
  // Another machine builds the champion too, and meets an earlier gate.
  const open = () => gates.flatMap((each) => processesWith(`sleep\0${each}\0`)).forEach((pid) => signal(pid, "SIGKILL"));
  const [first] = await until("its build", () => sleepers().length > 0 && sleepers());
  const builds = new Set([first]);
  return {
    open,
    builds,
    requeued: () => until("the lease to run out", async () => (await attempt()).state === "queued"),
    verdict: () =>
      until("its verdict", async () => {
        for (const pid of sleepers()) builds.add(pid);
        open();
        const now = await attempt();
        return now.verdict && now;
      }),
  };
}

async function assertOneVerdict(daemon, attempt, machine) {
  assert.deepEqual([attempt.verdict, attempt.machine], ["promoted", machine], attempt.reason);
  const events = (await daemon.all("list_events")).filter((event) => event.attempt === attempt.id);
  assert.equal(events.filter((event) => event.data.final).length, 1);
  assert.equal(events.filter((event) => event.kind === "champion.promoted").length, 1);
  assert.equal((await daemon.ok("verify")).whole, true);
}

test("a host that cannot be used is refused, with the reason", { skip }, async (t) => {
  const daemon = await new Daemon(t).start();
  const host = await Host.start(t);
  const refused = (pattern, machine = host.machine()) => daemon.refused(400, pattern, "add_machine", machine);

  for (const url of ["ssh://", "ssh://-oProxyCommand", "ssh://-l@Box", "ssh://a;b@Box", "ssh://Box/folder"]) await refused(/not of the form/, { ...host.machine(), url });
  await refused(/^(?!.*secret).*holds a password/, { ...host.machine(), url: "ssh://ada:secret@Box" });
  await refused(/gpus has no effect/, { ...host.machine(), gpus: 1 });
  await refused(/host key of Box is unknown/, host.machine({ knownKey: "" }));
  assert.equal(fs.readFileSync(host.file("known-"), "utf8"), "");
  await refused(/host key of Box is not the one/, host.machine({ knownKey: "stranger" }));
  await refused(/refused the login/, host.machine({ identity: "stranger" }));
  await refused(/Not a directory/, { ...host.machine(), folder: host.file("host.pub/rigs") });
  host.configure("AllowStreamLocalForwarding no");
  await refused(/does not forward Unix sockets/);
  host.configure("ForceCommand echo only git here");
  await refused(/does not run `sh`.*only git here/);
  fs.writeFileSync(host.file("uname"), "#!/bin/sh\necho Linux vax\n", { mode: 0o755 });
  host.configure(`SetEnv PATH=${host.folder}:/usr/bin:/bin`);
  await refused(/it is Linux vax, and this thermited is built for Linux/);
  assert.equal((await daemon.ok("list_machines")).items.length, 1);
});

test("a campaign runs over SSH", { skip }, async (t) => {
  const daemon = await Daemon.withCampaign(t);
  const host = await Host.start(t);
  host.configure(`ForceCommand printf 'Welcome, with no newline'; eval "$SSH_ORIGINAL_COMMAND"`);
  await daemon.ok("drain_machine", { machine: 1 });
  const { id } = await daemon.ok("add_machine", host.machine());
  const machine = async (which = id) => (await daemon.ok("list_machines")).items.find((each) => each.id === which);
  const rig = () => until("its rig", async () => (await machine()).rigs.find((each) => each.state === "online"));
  const inPlace = (name) => path.join(host.places()[0], name);
  const programs = () => fs.readdirSync(inPlace(".")).filter((name) => name.startsWith("program-"));

  await t.test("to a promotion, by a program that needs none of the host's libraries", async () => {
    await assertOneVerdict(daemon, await daemon.judge("first.n", 1), "box");
    const [pid] = host.rigs();
    const libraries = aboutProcess(pid, "maps").match(/\/.*\/lib[^/\n]*\.so[.\d]*$/gm);
    assert.ok(libraries.some((file) => file.endsWith("/libc.so.6")));
    assert.deepEqual(libraries.filter((file) => !file.startsWith(host.home) && !/nvidia|libcuda|libnss/.test(file)), []);
    assert.doesNotMatch(aboutProcess(pid, "environ"), /LD_LIBRARY_PATH/);
    assert.match((await run(inPlace(`${programs()[0]}/bwrap`), ["--version"])).out, /^bubblewrap/);

    assert.deepEqual(processesWith(fs.readFileSync(inPlace("token"), "utf8").trim()), []);
    assert.equal(fs.statSync(inPlace("token")).mode & 0o077, 0);
    assert.equal(fs.statSync(path.dirname(fs.readlinkSync(inPlace("daemon")))).mode & 0o077, 0);
    assert.ok(!fs.existsSync(host.file("master")));
  });

  await t.test("a link that is cut for less than the lease loses no work", async () => {
    const before = host.rigs();
    const attempt = await gated(daemon, "short");
    host.cut();
    await until("the news", async () => /the link is down/.test((await machine()).rigs[0].detail));
    attempt.open();
    host.mend();
    await assertOneVerdict(daemon, await attempt.verdict(), "box");
    assert.equal(attempt.builds.size, 1);
    assert.deepEqual(host.rigs(), before);
  });

  await t.test("a restarted daemon replaces its rig, keeps the program, and removes older ones", async () => {
    const [old] = host.rigs();
    const [program] = programs();
    const { ino } = fs.statSync(inPlace(program));
    fs.mkdirSync(inPlace("program-older"));
    await daemon.stop("SIGKILL");
    assert.deepEqual(host.rigs(), [old]);
    await daemon.start("--lease", "3s");
    await rig();
    await until("the new rig alone", () => host.rigs().length === 1 && host.rigs()[0] !== old);
    assert.deepEqual([programs(), fs.statSync(inPlace(program)).ino], [[program], ino]);
    assert.equal(daemon.log.match(/installing thermited/g).length, 1);
  });

  await t.test("a killed rig is replaced, and its attempt has one verdict", async () => {
    const attempt = await gated(daemon, "killed");
    signal(host.rigs()[0], "SIGKILL");
    await attempt.requeued();
    await assertOneVerdict(daemon, await attempt.verdict(), "box");
    assert.match(JSON.stringify(await daemon.all("list_events")), /the rig ended with status 137/);
  });

  await t.test("a link that is cut for longer than the lease ends in one verdict", async () => {
    const attempt = await gated(daemon, "long");
    host.cut();
    await attempt.requeued();
    host.mend();
    await assertOneVerdict(daemon, await attempt.verdict(), "box");
  });

  await t.test("an answer that comes after the lease, and after another machine's, is refused", async () => {
    const attempt = await gated(daemon, "late");
    host.cut();
    attempt.open();
    await attempt.requeued();
    await daemon.ok("resume_machine", { machine: 1 });
    const judged = await attempt.verdict();
    const said = fs.readFileSync(inPlace("log"), "utf8").length;
    host.mend();
    await until("the refusal", () => /job \d+ is dropped/.test(fs.readFileSync(inPlace("log"), "utf8").slice(said)));
    assert.deepEqual(await daemon.ok("get_attempt", { attempt: judged.id }), judged);
    await assertOneVerdict(daemon, judged, (await machine(1)).name);
  });

  await t.test("a new price reaches the rig that runs, and its devices are listed", async () => {
    await daemon.ok("change_machine", { machine: id, dollars_per_hour: 36 });
    await until("its rent", async () => (await machine()).rent_dollars > 0);
    assert.match((await daemon.cli(`machine show ${id}`)).out, /\nname +model +cpus +watts.*\ncpu/);
  });

  await t.test("removing the machine ends its rig", async () => {
    assert.equal(host.rigs().length, 1);
    const socket = fs.readlinkSync(inPlace("daemon"));
    await daemon.ok("remove_machine", { machine: id });
    await until("its end", () => host.rigs().length === 0 && !fs.existsSync(inPlace("token")) && !fs.existsSync(path.dirname(socket)));
  });
});
