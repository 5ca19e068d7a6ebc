// A real Slurm of one node on loopback, with its own munge key, ports and folders, and two GPUs that are links to /dev/null.

import { randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Servers, succeed, tools } from "./clusters.js";
import { freePort } from "./sshd.js";
import { run } from "./support.js";

const root = path.join(tools, "slurm/usr");

export class Slurm extends Servers {
  async start() {
    const libraries = path.join(root, "lib", fs.readdirSync(`${root}/lib`).find((name) => name.includes("-linux-")));
    this.env = {
      PATH: `${root}/bin:${root}/sbin:/usr/bin:/bin`,
      LD_LIBRARY_PATH: `${libraries}/slurm-wlm:${libraries}`,
      SLURM_CONF: this.file("slurm.conf"),
    };
    this.scratch = this.file("node's $scratch");
    const socket = this.file("munge.socket");
    for (const folder of ["state", "spool"]) fs.mkdirSync(this.file(folder));
    const settings = {
      ClusterName: "test",
      SlurmctldHost: "localhost(127.0.0.1)",
      SlurmctldPort: await freePort(),
      SlurmdPort: await freePort(),
      CommunicationParameters: "NoCtldInAddrAny,NoInAddrAny",
      AuthInfo: `socket=${socket}`,
      PluginDir: `${libraries}/slurm-wlm`,
      StateSaveLocation: this.file("state"),
      SlurmdSpoolDir: this.file("spool"),
      SlurmctldPidFile: this.file("slurmctld.pid"),
      SlurmdPidFile: this.file("slurmd.pid"),
      MailProg: "/bin/true",
      MpiDefault: "none",
      ProctrackType: "proctrack/linuxproc",
      SelectType: "select/cons_tres",
      SelectTypeParameters: "CR_CPU_Memory",
      SchedulerParameters: "batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
      SlurmdParameters: "config_overrides",
      DefMemPerCPU: 100,
      GresTypes: "gpu",
      NodeName: "node1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=4000 TmpDisk=8192 Gres=gpu:p100:1,gpu:a100:1",
      PartitionName: "lab Nodes=node1 Default=YES",
    };
    this.write("slurm.conf", Object.entries(settings).map(([key, value]) => `${key}=${value}\n`).join(""));
    for (const i of [0, 1]) fs.symlinkSync("/dev/null", this.file(`nvidia${i}`));
    const gpus = ["p100", "a100"].map((type, i) => `Name=gpu Type=${type} File=${this.file(`nvidia${i}`)}\n`);
    this.write("gres.conf", gpus.join(""));
    this.write("cgroup.conf", "CgroupPlugin=cgroup/v1\n"); // No cgroup is used, but the plugin of v2 would call systemd.

    const key = this.write("munge.key", randomBytes(64), 0o600);
    const files = [`--socket=${socket}`, `--key-file=${key}`, `--pid-file=${this.file("munge.pid")}`, `--seed-file=${this.file("munge.seed")}`];
    this.serve("munged", ["munged", "--foreground", "--force", ...files], this.env);
    await this.until("munged", () => fs.existsSync(socket));
    // Slurm listens on the address of the host's name.
    const asLocalhost = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"];
    this.serve("slurmctld", [...asLocalhost, "slurmctld", "-D", "-c"], this.env);
    await this.until("slurmctld", () => /Running as primary/.test(fs.readFileSync(this.file("slurmctld.log"), "utf8")));
    this.serve("slurmd", [...asLocalhost, "slurmd", "-D", "-N", "node1", "-d", `${root}/sbin/slurmstepd`], this.env);
    await this.until("the node", async () => (await run("sinfo", ["-h", "-o", "%T"], { env: this.env })).out === "idle\n");
  }

  run(program, ...words) {
    return succeed(program, words, { env: this.env, cwd: os.tmpdir() });
  }

  // Those that wait or run.
  async jobs() {
    const lines = (await this.run("squeue", "-h", "-o", "%i %j %T %u")).split("\n").filter(Boolean);
    return lines.map((line) => line.split(" ")).map(([id, name, state, user]) => ({ id, name, state, user }));
  }

  async cancelAll() {
    const ids = (await this.jobs()).map((job) => job.id);
    if (ids.length > 0) await this.run("scancel", ...ids);
    await this.until("the queue to empty", async () => (await this.jobs()).length === 0);
  }
}
