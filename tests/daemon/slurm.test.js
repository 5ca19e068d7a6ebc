import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { ClusterDaemon, reasonToSkip } from "./clusters.js";
import { Slurm } from "./slurm-cluster.js";
import { processesWith } from "./sshd.js";
import { until } from "./support.js";

const skip = reasonToSkip("slurm");
if (skip) console.log(skip);

test("Slurm", { skip }, async (t) => {
  const slurm = new Slurm();
  t.after(() => slurm.end());
  await slurm.start();
  const daemon = await ClusterDaemon.start(t, slurm.env);
  const settings = { url: "slurm://lab", daemon_url: daemon.url, folder: slurm.scratch, idle_seconds: 3600 };
  const ours = async () => (await slurm.jobs()).filter((job) => job.name.startsWith("thermite-") && job.name !== "thermite-000000000000");
  const promoted = async (attempt) => {
    const { verdict, machine, reason } = await daemon.wait(attempt);
    assert.deepEqual([verdict, machine], ["promoted", "lab"], reason ?? daemon.log);
  };

  await t.test("what cannot work is refused, with Slurm's reason", async () => {
    const refused = (pattern, more) => daemon.refused(400, pattern, "add_machine", { ...settings, ...more });
    await refused(/invalid partition/i, { url: "slurm://other" });
    await refused(/not available|invalid generic resource/i, { gpus: 3 });
    await refused(/listens on 127.0.0.1 only/, { daemon_url: undefined });
    await refused(/may not have --array/, { options: "--array=1-9" });
    await refused(/image has no effect/, { image: "debian" });
    assert.deepEqual(await slurm.jobs(), []);
  });

  await t.test("a campaign runs in a job with the GPU that was asked for", async () => {
    daemon.editKit("[measure]", '[measure]\nmachines = ["lab"]');
    await daemon.ok("change_kit", { kit: daemon.kit });
    await daemon.ok("add_machine", { ...settings, gpus: 1, gpu_model: "a100", cpus: 2, options: "--time=10" });
    await promoted(await daemon.submit("a.n", 1));
    assert.equal((await daemon.judge("b.n", -1)).verdict, "slower");
    const [job, ...others] = await ours();
    assert.deepEqual(others, []);
    assert.match(await slurm.run("scontrol", "show", "job", job.id), /TimeLimit=00:10:00[^]*CPUs\/Task=2[^]*gpu:a100:1/);
    await daemon.shows(2, new RegExp(`job ${job.id} is running on node1`));
    const [folder] = fs.readdirSync(slurm.scratch);
    assert.deepEqual(processesWith(fs.readFileSync(`${slurm.scratch}/${folder}/token`, "utf8")), []);
  });

  await t.test("a job that is cancelled is replaced, and waits its turn behind others", async () => {
    const rival = await slurm.run("sbatch", "--parsable", "--output=/dev/null", "--gres=gpu:a100:1", "--wrap=sleep 600");
    await slurm.run("scancel", (await ours())[0].id);
    await until("its rig to leave", async () => !(await daemon.machine(2)).rigs.some((rig) => rig.state === "online"));
    const attempt = await daemon.submit("c.n", 1);
    await daemon.shows(2, /is waiting: (Resources|Priority)/);
    await slurm.run("scancel", rival);
    await promoted(attempt);
  });

  await t.test("after a crash our job is cancelled, and no other", async () => {
    await slurm.run("sbatch", "--output=/dev/null", "--job-name=thermite-000000000000", "--wrap=sleep 600");
    const [stray] = await ours();
    await daemon.stop("SIGKILL");
    await daemon.restart();
    await until("its end", async () => !(await ours()).some((job) => job.id === stray.id));
    await promoted(await daemon.submit("d.n", 1));
  });

  await t.test("an idle job is given back, and leaves nothing on the node", async () => {
    await daemon.ok("change_machine", { machine: 2, idle_seconds: 1 });
    await until("its end", async () => (await ours()).length === 0);
    assert.deepEqual((await slurm.jobs()).map((job) => job.name), ["thermite-000000000000"]);
    assert.deepEqual(fs.readdirSync(slurm.scratch), []);
    assert.equal((await daemon.ok("verify")).whole, true);
  });

  await t.test("a rig that cannot start says why", async () => {
    await daemon.ok("drain_machine", { machine: 2 });
    daemon.editKit('"lab"', '"broken"');
    await daemon.ok("create_campaign", { kit: daemon.kit });
    await daemon.ok("add_machine", { ...settings, name: "broken", folder: "/dev/null/rigs" });
    await daemon.shows(3, /failed on node1: the rig cannot make a folder in \/dev\/null\/rigs/);
  });
  await daemon.stop();
  await slurm.cancelAll();
});
