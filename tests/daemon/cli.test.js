import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { Model, failure, shell, tunable } from "./model.js";
import { Daemon, adding, git, run, thermited, until } from "./support.js";

test("from a kit to a champion, by hand", async (t) => {
  const daemon = await new Daemon(t).start();
  const says = async (words, pattern, status = 0, options = {}) => {
    const result = await daemon.cli(words, options);
    assert.match(result.out + result.err, pattern);
    assert.equal(result.status, status);
    return result.out;
  };
  await says("campaign create kit --max-attempts 50", /max_attempts +50/);
  await says("checkout", /campaign-1/);
  const inside = { cwd: `${daemon.folder}/campaign-1/src` };
  await says("submit", /nothing has changed/, 2, inside);
  daemon.write("campaign-1/src/a.n", "5\n");
  daemon.write("campaign-1/program", "\0built");
  daemon.write("campaign-1/my-kit/kit.toml", "not for agents");
  await says("submit", /with -m/, 2, inside);
  await daemon.judge("meanwhile.n", 1);
  await says("submit -m =Five", /attempt 2, .*: src\/a.n\n[^]*verdict +promoted[^]*101 +106/, 0, inside);

  await says("checkout 1 second", /second/);
  daemon.write("second/src/b.sh", "echo broken; false\n");
  await git(`${daemon.folder}/second`, "add", ".");
  await git(`${daemon.folder}/second`, "commit", "-qm", "From a commit");
  await says("submit -C second", /title +From a commit[^]*build_failed[^]*attempt logs 3/, 1);
  await says("attempt logs 3", /--- the build ---\nbuilding\nbroken/);
  await says("submit --patch - --json", /"verdict":"slower"/, 1, { input: `\u001b[2JTitle\n\n${adding("c.n", -1)}` });

  const table = await says("attempt list 1 --limit 3", /^id +verdict +gain +author +title +reason\n4 +slower +-0.94%[^]*add --all, or --cursor 2\n$/);
  assert.ok(!table.includes("\u001b"));
  assert.equal(JSON.parse(await says("attempt list 1 --limit 1 --all --json", /items/)).items.length, 4);
  await says("attempt compare 1 2", /meanwhile[^]*=Five[^]*\+5/);
  await says("campaign change 1 --needs-approval", /needs_approval +yes/);
  await says("campaign change 1 --no-needs-approval", /needs_approval +no/);
  await says("champion patch 1 -o c.patch", /^$/);
  await says("champion patch 9 -o c.patch", /no campaign 9/, 2);
  assert.match(fs.readFileSync(`${daemon.folder}/c.patch`, "utf8"), /src\/a.n/);
  await says("attempt show 99 --json", /^{"error":"there is no attempt 99"}/, 2);
  await says(`status --url ${daemon.url}`, /needs a token/, 2);

  const terminal = await run("script", ["-qec", `${thermited} attempt list 1 --data ${daemon.data}`, "/dev/null"], { env: { ...daemon.env, TERM: "xterm" } });
  assert.ok(terminal.out.includes("\u001b[32mpromoted"), terminal.out);
  await daemon.stop();
  await says("campaign list", /no answer from the daemon/, 3);
});

for (const kind of ["checkout", "own project"]) {
  test(`each submit from a ${kind} judges the tree as it is, without what was withdrawn`, async (t) => {
    const daemon = await Daemon.withCampaign(t);
    await daemon.ok("create_campaign", { kit: daemon.kit });
    const tree = kind === "checkout" ? `${daemon.folder}/campaign-2` : `${daemon.kit}/project`;
    if (kind === "checkout") await daemon.cli("checkout 2");
    else for (const words of ["init -q", "add .", "commit -qm start"]) await git(tree, ...words.split(" "));
    const sumAfter = async (files) => {
      for (const [name, number] of Object.entries(files)) number ? daemon.write(`${tree}/src/${name}`, `${number}\n`) : fs.rmSync(`${tree}/src/${name}`);
      const { out, err } = await daemon.cli(`submit${kind === "checkout" ? "" : " 2"} -m x --json`, { cwd: tree });
      return JSON.parse(out).metrics?.[0]?.candidate ?? out + err;
    };
    assert.equal(await sumAfter({ "start.n": 110, "a.n": 5 }), 115);
    assert.equal(await sumAfter({ "start.n": 90 }), 95);
    assert.equal(await sumAfter({ "start.n": 120, "a.n": null }), 120);
    assert.equal(await sumAfter({ "cheat.n": 50 }), 170);
    await daemon.ok("withdraw_attempt", { attempt: 4, reason: "it cheats" });
    assert.equal(await sumAfter({ "b.n": 1 }), 121);
    assert.match(await git(tree, "status", "--short"), /^M src\/start.n\n\?\? src\/b.n\n\?\? src\/cheat.n$/);
  });
}

test("the command line has every operation, but those that only a rig or a browser calls", async (t) => {
  const daemon = await new Daemon(t).start();
  for (const operation of daemon.operations.filter((each) => !/\/rig\/(reports|leases)|\/sign-in$|\/{input}$/.test(each.route) && each.operationId !== "get_profile")) {
    const { status, out } = await daemon.cli(`${operation["x-command"]} --help`);
    assert.ok(status === 0 && out.includes(operation.summary.slice(0, 30)), operation.operationId);
  }
});

test("watch goes on across a restart, and misses nothing", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  const watcher = spawn(thermited, ["watch", "--data", daemon.data, "--cursor", "0"], { stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => watcher.kill());
  let shown = "";
  watcher.stdout.on("data", (bytes) => (shown += bytes));
  await daemon.judge("a.n", 1);
  await until("the win", () => /promoted +campaign 1 #1: sum went/.test(shown));
  await daemon.stop("SIGKILL");
  await daemon.start();
  await daemon.judge("b.n", -1);
  await until("the loss", () => /slower +campaign 1 #2/.test(shown));
  assert.equal(shown.match(/submitted/g).length, 2);
});

test("`run` judges and tunes in a daemon of its own, which counts working time and starts no agent", async (t) => {
  const daemon = tunable(new Daemon(t));
  const batch = (words) => daemon.cli(`run --data ${daemon.data} ${words}`);
  daemon.write("a.patch", `Add one\n\n${adding("a.n", 1)}`);
  const first = await batch("--kit kit --patch a.patch --tune 2");
  assert.equal(first.status, 0, first.out + first.err);
  assert.match(first.out, /Campaign 1 \(sum\) starts[^]*promoted +sum #1: Add one[^]*#2: Change extra from 0 to 2[^]*#3: Change extra from 2 to 4[^]*gain over the baseline[^]* 100 +105 /);
  assert.doesNotMatch(first.out, /#4|Dashboard/);

  await daemon.start();
  assert.ok((await daemon.ok("get_campaign")).working_seconds > 0);
  assert.deepEqual((await daemon.ok("list_lanes")).items, []);
  daemon.write("b.patch", adding("b.n", -1));
  assert.match((await batch("--kit kit --patch b.patch")).out, /resumes[^]*slower +sum #4/);
  await daemon.ok("add_lane", { command: "sleep 600" });
  await until("its agent", async () => (await daemon.ok("get_lane", { lane: 2 })).session);
  await daemon.stop();

  const rest = await batch("--tune 50");
  assert.equal(rest.status, 0, rest.out + rest.err);
  assert.deepEqual(rest.out.match(/from 4 to \d/g), ["from 4 to 3", "from 4 to 1"]);
  await daemon.start();
  const commands = (await daemon.all("list_sessions")).filter(({ runtime, outcome }) => runtime === "command" && outcome);
  assert.equal(commands.length, 1);
});

test("`run` tries a blocked campaign once more, and an interrupted one leaves no tuner behind", async (t) => {
  const daemon = tunable(new Daemon(t));
  daemon.editKit("sh build.sh", "echo no licence; false");
  for (let round = 0; round < 2; round++) {
    const { status, out } = await daemon.cli(`run --data ${daemon.data} --kit kit --tune 5`);
    assert.equal(status, 3);
    assert.match(out, /s +blocked +sum: .*no licence[^]*sum is blocked/);
  }
  daemon.editKit("echo no licence; false", "sleep 600");
  const batch = spawn(thermited, ["run", "--data", daemon.data, "--kit", daemon.kit, "--new", "--tune", "5"], { env: daemon.env, stdio: "ignore" });
  t.after(() => batch.kill("SIGKILL"));
  await until("its tuner", async () => /"proposals_left":5/.test((await daemon.cli("lane list 2 --json")).out));
  assert.match((await daemon.cli(`run --data ${daemon.data}`)).err, /another `thermited run`/);
  batch.kill("SIGINT");
  assert.deepEqual(await once(batch, "close"), [130, null]);
  await daemon.start();
  for (const campaign of [1, 2]) assert.deepEqual((await daemon.ok("list_lanes", { campaign })).items, []);
});

test("`run --tune` leaves the owner's tuner alone, and a file that is no log leaves no data folder", async (t) => {
  const daemon = tunable(new Daemon(t));
  daemon.write("junk", "\0\0");
  assert.equal((await daemon.cli(`import junk --data ${daemon.data}`)).status, 2);
  assert.ok(!fs.existsSync(daemon.data));
  await daemon.start();
  await daemon.ok("create_campaign", { kit: daemon.kit, paused: true });
  await daemon.ok("add_lane", { runtime: "tuner", max_proposals: 500 });
  await daemon.cli(`run --data ${daemon.data} --tune 1`);
  assert.deepEqual((await daemon.ok("list_lanes")).items.map((lane) => lane.proposals_left), [500]);
});

test("a wrong flag is refused by its name", async (t) => {
  const daemon = new Daemon(t);
  for (const [words, pattern] of [
    ["run --data d --tune many", /--tune: expected a whole number from 0 to 1000000000, not 'many'/],
    ["run --data d --from 1", /--from requires --patch/],
    ["run --goal g --model m --tune 1", /excludes/],
    ["history x", /attempt: expected a whole number/],
    ["doctor --isolation none", /--isolation: expected one of namespaces, landlock, users/],
    ["infer --model m --temperature warm", /--temperature: expected a number/],
    ["judge --kit a --kit b --patch p", /--kit/],
  ]) {
    const { status, err } = await daemon.cli(words);
    assert.equal(status, 2, words);
    assert.match(err, pattern);
  }
});

test("`run --goal` waits out a rate limit while its kit is drafted, but not a limit of its own", async (t) => {
  const daemon = new Daemon(t);
  const model = await Model.start(t, () => (model.requests.length < 3 ? failure(429, "slow down") : shell("true")));
  const words = `run --goal g --model m --base-url ${model.url} --listen 127.0.0.1:0 --max-tokens 1`;
  const { status, err } = await daemon.cli(words, { cwd: `${daemon.kit}/project` });
  assert.equal(status, 2, err);
  assert.match(err, /the kit cannot be drafted: it reached its limit of 1 token/);
});
