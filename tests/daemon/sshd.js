// A real sshd on loopback, with keys and a home of its own, behind a relay that can be cut.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { run, until } from "./support.js";

export const sshd = "/usr/sbin/sshd";
export const hasSsh = [sshd, "/usr/bin/ssh"].every(fs.existsSync);

export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

export async function freePort() {
  const server = net.createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}

export function aboutProcess(pid, file) {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return "";
  }
}

// The processes whose command line holds every one of these texts.
export function processesWith(...texts) {
  const pids = fs.readdirSync("/proc").filter((pid) => /^\d+$/.test(pid));
  return pids.filter((pid) => texts.every((text) => aboutProcess(pid, "cmdline").includes(text))).map(Number);
}

export const statusNumber = (pid, name) => Number(new RegExp(`${name}:\\s+(\\d+)`).exec(aboutProcess(pid, "status"))?.[1]);

// A daemon and its sandboxes, each process of which has a part of the data folder mounted.
export function processesOf(daemon, ...texts) {
  const name = path.basename(daemon.data);
  return processesWith(...texts).filter((pid) => (aboutProcess(pid, "mountinfo") + aboutProcess(pid, "cmdline")).includes(name));
}

export function signal(pid, name) {
  try {
    process.kill(pid, name);
  } catch (error) {
    assert.equal(error.code, "ESRCH");
  }
}

// A folder that a sandbox's own user can pass through.
export function scratchFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "thermite-host-"));
  fs.chmodSync(folder, 0o755);
  return folder;
}

export class Host {
  #sockets = new Set();
  #isCut = false;

  static async start(t) {
    const host = new Host();
    t.after(() => host.#end());
    await host.#start();
    return host;
  }

  async #start() {
    this.folder = scratchFolder();
    this.home = this.file("a home");
    fs.mkdirSync(this.home);
    for (const name of ["host", "client", "stranger"]) await run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", this.file(name)]);
    if (process.getuid() === 0) fs.mkdirSync("/run/sshd", { recursive: true });
    this.configure();
    // Each connection has an sshd of its own, as under inetd, so it reads the config anew.
    this.relay = net.createServer((socket) => {
      if (this.#isCut) return socket.destroy();
      const server = spawn(sshd, ["-i", "-e", "-f", this.file("sshd_config")], { stdio: ["pipe", "pipe", "ignore"] });
      this.#sockets.add(socket.setNoDelay());
      for (const stream of [socket, server.stdin]) stream.on("error", () => {});
      socket.pipe(server.stdin);
      server.stdout.pipe(socket);
      socket.on("close", () => {
        this.#sockets.delete(socket);
        server.stdin.destroy();
        server.stdout.destroy();
      });
    });
    this.port = await listen(this.relay);
  }

  async #end() {
    this.relay.close();
    this.cut();
    for (const pid of this.rigs()) signal(pid, "SIGKILL");
    await until("the rigs to end", () => this.rigs().length === 0);
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  file(name) {
    return path.join(this.folder, name);
  }

  // The first value of a setting counts, so `lines` override the rest.
  configure(...lines) {
    const settings = [
      `HostKey ${this.file("host")}`,
      `AuthorizedKeysFile ${this.file("client.pub")}`,
      `SetEnv "HOME=${this.home}"`,
      ...["StrictModes no", "PermitUserRC no", "AuthenticationMethods publickey", "KexAlgorithms curve25519-sha256"],
    ];
    fs.writeFileSync(this.file("sshd_config"), [...lines, ...settings].join("\n"));
  }

  // Arguments of add_machine, with a config such as people have.
  machine({ knownKey = "host", identity = "client" } = {}) {
    const known = this.file(`known-${knownKey}`);
    fs.writeFileSync(known, knownKey ? `[127.0.0.1]:${this.port} ${fs.readFileSync(this.file(`${knownKey}.pub`))}` : "");
    const config = this.file(`config-${knownKey}-${identity}`);
    const lines = [
      ...["Host Box", "HostName 127.0.0.1", `IdentityFile ${this.file(identity)}`, "IdentitiesOnly yes", "IdentityAgent none"],
      ...[`UserKnownHostsFile ${known}`, "GlobalKnownHostsFile /dev/null", "LogLevel QUIET", "RequestTTY force", "RemoteCommand tmux attach"],
      ...["ControlMaster auto", `ControlPath ${this.file("master")}`, "ControlPersist 60"],
    ];
    fs.writeFileSync(config, lines.join("\n"));
    return { url: `ssh://${os.userInfo().username}@Box:${this.port}`, name: "box", config };
  }

  cut() {
    this.#isCut = true;
    for (const socket of this.#sockets) socket.destroy();
  }

  mend() {
    this.#isCut = false;
  }

  // A rig's child has the same command line until it starts its own program.
  rigs() {
    const found = processesWith(this.home, "\0rig\0--socket\0");
    const parentOf = (pid) => statusNumber(pid, "PPid");
    return found.filter((pid) => parentOf(pid) > 0 && !found.includes(parentOf(pid)));
  }

  // The folder of each daemon that has used this host.
  places() {
    const folder = path.join(this.home, ".cache/thermite-rigs");
    return fs.readdirSync(folder).map((id) => path.join(folder, id));
  }
}
