import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Runpod, canRunPods, gpu, problem } from "./runpod-mock.js";
import { aboutProcess, hasSsh, processesWith } from "./sshd.js";
import { Daemon, until } from "./support.js";

const skip = !hasSsh || !canRunPods;
if (skip) console.log("SKIPPED: needs ssh, sshd, curl and a PID namespace");

// Most of a test is waiting, so they run side by side.
const concurrency = true;

async function setUp(t) {
  const daemon = new Daemon(t);
  const runpod = await Runpod.start(t);
  daemon.env.THERMITE_RUNPOD_URL = runpod.url;
  await daemon.start();
  const config = daemon.write("runpod.key", `\ufeff${runpod.key}\r\n`);
  const settings = { url: "runpod://", name: "rented", config, gpu_model: gpu.id, folder: `${runpod.folder}/rigs`, max_dollars: 5 };
  const machine = async () => (await daemon.ok("list_machines")).items.find((each) => each.name === "rented");
  return {
    ...{ daemon, runpod, settings, machine },
    trouble: (pattern) => until(`the trouble ${pattern}`, async () => pattern.test((await machine()).trouble)),
    // Adds the machine, and work that only it can do.
    async rent(more) {
      daemon.editKit("[measure]", '[measure]\nmachines = ["rented"]');
      await daemon.ok("add_machine", { ...settings, ...more });
      assert.deepEqual(runpod.creates(), []);
      await daemon.ok("create_campaign", { kit: daemon.kit });
      return daemon.submit("more.n", 1);
    },
  };
}

async function badSettings(t) {
  const { daemon, runpod, settings } = await setUp(t);
  const refused = (pattern, more) => daemon.refused(400, pattern, "add_machine", { ...settings, ...more });
  await refused(/does not accept the API key.*401/, { config: daemon.write("wrong.key", "rpa_WRONG") });
  await refused(/key and nothing else/, { config: daemon.write("two.key", "export KEY=rpa_WRONG") });
  await refused(/^(?!.*rpa_).*must name a file/, { config: `/${runpod.key}` });
  await refused(/needs an API key/, { config: undefined });
  await refused(/either gpu_model/, { gpu_model: undefined });
  await refused(/id for 'rtx 4090' is 'NVIDIA GeForce RTX 4090'/, { gpu_model: "rtx 4090" });
  await refused(/no GPU 'Voodoo'; it has NVIDIA/, { gpu_model: "Voodoo" });
  await refused(/community cloud has at most 4/, { gpus: 5, options: '{"cloud": "COMMUNITY"}' });
  await refused(/power of two from 2 to 32/, { gpu_model: undefined, cpus: 6 });
  await refused(/memory_mib has no effect/, { memory_mib: 1024 });
  await refused(/must be a JSON object/, { options: "--spot" });
  await refused(/cannot set name/, { options: '{"name": "mine"}' });
  await refused(/must include 22/, { options: '{"ports": ["8888/http"]}' });
  await refused(/THERMITE_PATIENCE must be/, { options: '{"env": {"THERMITE_PATIENCE": "never"}}' });
  assert.deepEqual(runpod.creates(), []);
}

async function rentAndRelease(t) {
  const { daemon, runpod, machine, rent } = await setUp(t);
  runpod.faults.push(async (usual) => void (await usual()));
  const judged = await daemon.wait(await rent({ gpus: 2, idle_seconds: 3600 }));
  assert.deepEqual([judged.verdict, judged.machine], ["promoted", "rented"], judged.reason);
  assert.deepEqual(runpod.creates().map(({ body }) => body.gpu), [{ id: gpu.id, count: 2 }]);

  const [rig] = processesWith(runpod.folder, "\0rig\0--socket\0");
  assert.match(aboutProcess(rig, "environ"), /PATH=/);
  assert.doesNotMatch(aboutProcess(rig, "environ"), /rpa_|THERMITE_HOST_KEY/);
  assert.ok(!JSON.stringify([runpod.creates()[0].body, daemon.log, await daemon.all("list_events"), await machine()]).includes(runpod.key));

  await daemon.ok("change_machine", { machine: (await machine()).id, idle_seconds: 1 });
  await until("its release", async () => runpod.pods.size === 0 && (await machine()).rigs.length === 0);
  assert.ok((await machine()).rent_dollars > 0);
  assert.equal(runpod.creates().length, 1);
  assert.deepEqual(fs.readdirSync(daemon.data, { recursive: true }).filter((file) => /pods\/thermite-/.test(file)), []);
  assert.equal((await daemon.ok("verify")).whole, true);
}

async function onlyForGpus(t) {
  const { daemon, runpod, settings } = await setUp(t);
  runpod.boots = false;
  await daemon.ok("drain_machine", { machine: 1 });
  await daemon.ok("add_machine", settings);
  await daemon.ok("create_campaign", { kit: daemon.kit });
  daemon.editKit("[measure]", "[measure]\ngpus = 1");
  await daemon.ok("create_campaign", { kit: daemon.kit });
  assert.deepEqual((await daemon.ok("list_waiting_work")).items.map((each) => each.machines), [[], ["rented"]]);
  await until("the pod", () => runpod.creates()[0]?.body.gpu.count === 1);
}

async function cap(t) {
  const { daemon, runpod, machine, trouble, rent } = await setUp(t);
  runpod.boots = false;
  runpod.gpu.price.secure = 3600;
  const attempt = await rent({ max_dollars: 4 });
  await trouble(/raise max_dollars/);
  assert.deepEqual(runpod.creates(), []);
  await daemon.ok("change_machine", { machine: 2, max_dollars: 400 });
  await until("the pod", () => runpod.pods.size > 0);
  await daemon.ok("change_machine", { machine: 2, max_dollars: 14 });
  await until("its release", () => runpod.pods.size === 0);
  await trouble(/cap/);
  assert.ok((await machine()).rent_dollars >= 4);
  assert.equal(runpod.creates().length, 1);
  assert.equal((await daemon.ok("get_attempt", { attempt: attempt.id })).state, "queued");
}

const failure = (fault, pattern, more) => async (t) => {
  const { runpod, trouble, rent } = await setUp(t);
  runpod.faults = Array(9).fill(fault);
  await rent(more);
  await trouble(pattern);
  assert.equal(runpod.pods.size, 0);
};

async function rateLimits(t) {
  const { runpod, rent } = await setUp(t);
  runpod.boots = false;
  const usedUp = async (usual) => ({ ...(await usual()), headers: { RateLimit: '"minute";r=0;t=3, "hour";r=9;t=900' } });
  runpod.faults.push({ ...problem(429, "slow down"), headers: { "Retry-After": "3" } }, usedUp);
  await rent();
  const after = (request) => runpod.requests[runpod.requests.indexOf(request) + 1];
  await until("a call after the second request", () => runpod.creates().length === 2 && after(runpod.creates()[1]));
  // Only a lower bound, which load cannot break.
  for (const request of runpod.creates()) assert.ok(after(request).time - request.time >= 3000);
  assert.equal(runpod.pods.size, 1);
}

async function createdDespiteError(t) {
  const { runpod, rent } = await setUp(t);
  runpod.boots = false;
  runpod.faults.push(async (usual) => (await usual()) && problem(500, "oops"));
  await rent();
  await until("a second request", () => runpod.creates().length === 2);
  await until("the second pod alone", () => runpod.names().join() === runpod.creates()[1].body.name);
}

async function strays(t) {
  const { daemon, runpod, machine, rent } = await setUp(t);
  runpod.boots = false;
  const others = ["thermite-000000000000", "notebook"].map((name) => runpod.add({ name, status: "RUNNING" }).name);
  await rent({ gpu_model: undefined, cpus: 4 });
  const ours = await until("the pod", () => runpod.names()[2]);
  await daemon.stop("SIGKILL");
  await daemon.start();
  await until("the stray's release", () => !runpod.names().includes(ours));
  await daemon.ok("drain_machine", { machine: (await machine()).id });
  await until("every release", async () => (await machine()).rigs.length === 0 && runpod.pods.size <= 2);
  assert.deepEqual(runpod.names(), others);
}

async function slowRelease(t) {
  const { daemon, runpod, machine, rent } = await setUp(t);
  runpod.boots = false;
  await rent();
  await until("the pod", async () => runpod.pods.size > 0 && (await machine()).rigs[0]?.detail);
  runpod.deletingSeconds = 4;
  assert.equal(await daemon.stop(), 0);
  assert.equal(runpod.pods.size, 0);
}

async function forgotten(t) {
  const { daemon, runpod, machine, trouble, rent } = await setUp(t);
  runpod.boots = false;
  await rent();
  await until("the pod", async () => (await machine()).rigs[0]?.detail);
  assert.equal((await machine()).settings.gpu_model, gpu.id);
  await daemon.refused(409, /first remove it/, "remove_machine", { machine: 2, forget: true });
  runpod.key = "rpa_ANOTHER";
  await daemon.ok("remove_machine", { machine: 2 });
  await trouble(/401/);
  assert.equal((await daemon.ok("remove_machine", { machine: 2, forget: true })).state, "removed");
  assert.match((await daemon.all("list_events")).at(-1).data.reason, /may still have thermite-/);
}

async function deadDaemon(t) {
  const { daemon, runpod, rent } = await setUp(t);
  runpod.faults.push(async (usual) => {
    await daemon.stop("SIGKILL");
    return usual();
  });
  await rent({ options: '{"env": {"THERMITE_PATIENCE": "1"}}' }).catch((error) => assert.equal(error.name, "TypeError"));
  const deletion = await until("the pod's own request", () => runpod.requests.find(({ method }) => method === "DELETE"));
  assert.match(deletion.key, /^rpa_POD/);
  await until("its end", () => runpod.pods.size === 0);
}

test("RunPod", { skip, concurrency }, (t) =>
  Promise.all([
    t.test("a pod is rented for work, once though the reply is lost, and released when idle", rentAndRelease),
    t.test("wrong settings are refused before anything is rented", badSettings),
    t.test("a model without a count is one GPU, which only a kit that needs one gets", onlyForGpus),
    t.test("the cap ends a pod, and no other is rented", cap),
    t.test("a lack of capacity is shown", failure(problem(400, "no instances available"), /no such pod free.*no instances available/)),
    t.test("a lack of funds is shown", failure(problem(402, "balance too low"), /lacks funds/)),
    t.test("an unknown field is named", failure(undefined, /spot.*422/, { options: '{"spot": true}' })),
    t.test("no call is made while a rate limit holds", rateLimits),
    t.test("a pod that was created despite an error is deleted", createdDespiteError),
    t.test("after a crash our strays are released, and no one else's", strays),
    t.test("a daemon that is stopped waits until its pod is released", slowRelease),
    t.test("a provider that is out of reach can be forgotten", forgotten),
    t.test("a pod whose daemon stays away deletes itself", deadDaemon),
  ]),
);
