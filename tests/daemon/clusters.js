// What the tests of Slurm and of Kubernetes share.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { freePort, processesWith, scratchFolder, signal } from "./sshd.js";
import { Daemon, here, run, until } from "./support.js";

export const tools = path.join(here, "../../build/tools");

// Why the tests of this cluster cannot run, if they cannot.
export function reasonToSkip(name) {
  if (!fs.existsSync(path.join(tools, name, "installed"))) return `SKIPPED: scripts/setup-clusters fetches ${name}`;
  return process.getuid() !== 0 && "SKIPPED: a node needs root";
}

export async function succeed(program, words, options) {
  const { status, out, err } = await run(program, words, options);
  assert.equal(status, 0, `${program} ${words.join(" ")}: ${err}`);
  return out.trim();
}

// A folder, and servers that log into it.
export class Servers {
  #children = [];
  folder = scratchFolder();

  file(name) {
    return path.join(this.folder, name);
  }

  write(name, text, mode) {
    fs.mkdirSync(path.dirname(this.file(name)), { recursive: true });
    fs.writeFileSync(this.file(name), text, { mode });
    return this.file(name);
  }

  serve(name, [program, ...words], env) {
    const log = fs.openSync(this.file(`${name}.log`), "w");
    const child = spawn("setpriv", ["--pdeathsig=KILL", program, ...words], { env, cwd: this.folder, stdio: ["ignore", log, log] });
    fs.closeSync(log);
    this.#children.push({ name, child, ended: once(child, "exit") });
  }

  until(what, condition) {
    return until(what, () => {
      for (const { name, child } of this.#children) {
        if (child.exitCode !== null) assert.fail(`${name} ended: ${fs.readFileSync(this.file(`${name}.log`), "utf8").slice(-2000)}`);
      }
      return condition();
    });
  }

  // A self-signed certificate for loopback.
  async certify(name, subject = "/CN=localhost") {
    const files = { certificate: this.file(`${name}.crt`), key: this.file(`${name}.key`) };
    const request = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -addext subjectAltName=IP:127.0.0.1";
    await succeed("openssl", [...request.split(" "), "-subj", subject, "-out", files.certificate, "-keyout", files.key]);
    return files;
  }

  async end() {
    for (const { child } of this.#children) child.kill("SIGKILL");
    await Promise.all(this.#children.map(({ ended }) => ended));
    for (const pid of processesWith(`${this.folder}/`)) signal(pid, "SIGKILL");
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

// A daemon with a campaign, whose own machine judges nothing. It keeps its port across a restart.
export class ClusterDaemon extends Daemon {
  static async start(t, env) {
    const daemon = new ClusterDaemon(t);
    Object.assign(daemon.env, env);
    daemon.port = await freePort();
    await daemon.restart();
    await daemon.ok("drain_machine", { machine: 1 });
    await daemon.ok("create_campaign", { kit: daemon.kit });
    return daemon;
  }

  restart(...flags) {
    return this.start("--listen", `127.0.0.1:${this.port}`, "--lease", "5s", ...flags);
  }

  async machine(id) {
    return (await this.ok("list_machines")).items.find((each) => each.id === id);
  }

  // Waits until one of the machine's rigs has such a detail, or the machine such trouble.
  async shows(id, pattern) {
    let machine;
    const isShown = async () => {
      machine = await this.machine(id);
      return [machine.trouble, ...machine.rigs.map((rig) => rig.detail)].some((text) => pattern.test(text ?? ""));
    };
    await until(pattern, isShown).catch(() => assert.fail(`${pattern} is not in ${JSON.stringify(machine)}\n${this.log}`));
    return machine;
  }
}
