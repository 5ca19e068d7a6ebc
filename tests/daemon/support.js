// A real daemon for each test. Every answer that passes through `call` is held to the OpenAPI document.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import Ajv from "ajv/dist/2020.js";

export { sleep };
export const here = path.dirname(fileURLToPath(import.meta.url));
export const thermited = process.env.THERMITED ?? path.join(here, "../../build/thermited");

export function adding(name, content) {
  return `--- /dev/null\n+++ b/src/${name}\n@@ -0,0 +1 @@\n+${content}\n`;
}

export async function until(what, condition, seconds = 60) {
  for (const end = Date.now() + 1000 * seconds; Date.now() < end; await sleep(20)) {
    const value = await condition();
    if (value) return value;
  }
  assert.fail(`gave up waiting for ${what}`);
}

export function run(program, words, options = {}) {
  return new Promise((resolve) => {
    const child = execFile(program, words, options, (error, out, err) => resolve({ status: error?.code ?? 0, out, err }));
    child.stdin.on("error", () => {}).end(options.input);
  });
}

export async function git(folder, ...words) {
  const result = await run("git", ["-C", folder, "-c", "user.name=Test", "-c", "user.email=test@localhost", ...words]);
  assert.equal(result.status, 0, result.err);
  return result.out.trim();
}

// The document allows fields that it does not name, for later releases. This release must have none.
function checkerFor(document) {
  const components = structuredClone(document.components);
  for (const schema of Object.values(components.schemas)) schema.additionalProperties = false;
  const ajv = new Ajv({ strict: false });
  const compiled = new Map();
  return (operation, status, type, body) => {
    const response = status < 400 ? operation.responses[status] : components.responses.Problem;
    assert.ok(response, `${operation.operationId} does not declare ${status}`);
    const declared = Object.keys(response.content).find((each) => type.startsWith(each));
    assert.ok(declared, `${operation.operationId} does not declare ${type}`);
    const { schema } = response.content[declared];
    if (!schema.$ref) return;
    if (!compiled.has(schema.$ref)) compiled.set(schema.$ref, ajv.compile({ ...schema, components }));
    const check = compiled.get(schema.$ref);
    assert.ok(check(body), `${operation.operationId}: ${ajv.errorsText(check.errors)} in ${JSON.stringify(body)}`);
  };
}

export class Daemon {
  log = "";

  constructor(t, dataParent) {
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), "thermite-test-"));
    this.data = path.join(dataParent ?? this.folder, path.basename(this.folder));
    this.kit = path.join(this.folder, "kit");
    fs.cpSync(path.join(here, "../kits/sum"), this.kit, { recursive: true });
    this.env = { PATH: process.env.PATH, HOME: this.folder };
    t.after(async () => {
      this.isEnding = true;
      await this.stop("SIGKILL");
      for (const folder of [this.data, this.folder]) fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    });
  }

  static async withCampaign(t, flags = [], settings = {}) {
    const daemon = await new Daemon(t).start(...flags);
    await daemon.ok("create_campaign", { kit: daemon.kit, ...settings });
    return daemon;
  }

  write(file, text, mode) {
    const full = path.resolve(this.folder, file);
    fs.mkdirSync(path.dirname(full), { recursive: true });
    fs.writeFileSync(full, text, { mode });
    return full;
  }

  editKit(from, to) {
    this.write("kit/kit.toml", fs.readFileSync(path.join(this.kit, "kit.toml"), "utf8").replace(from, () => to));
  }

  launch(...flags) {
    const listen = flags.includes("--listen") ? [] : ["--listen", "127.0.0.1:0"];
    this.process = spawn(thermited, ["serve", "--data", this.data, ...listen, ...flags], { env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    this.printed = "";
    this.process.stdout.on("data", (bytes) => (this.printed += bytes));
    this.ended = once(this.process, "close");
    let said = "";
    return new Promise((resolve) => {
      this.process.stderr.on("data", (bytes) => {
        this.log += bytes;
        const url = /listening on (\S+) /.exec((said += bytes));
        if (url) resolve((this.url = url[1]));
      });
      this.ended.then(() => resolve(null));
    });
  }

  async start(...flags) {
    assert.ok(await this.launch(...flags), this.log);
    this.token = fs.readFileSync(path.join(this.data, "owner.token"), "utf8");
    if (!this.document && this.url.startsWith("http:")) {
      this.document = await (await this.fetch("/api/v1/openapi.json")).json();
      this.check = checkerFor(this.document);
      this.operations = Object.entries(this.document.paths).flatMap(([route, methods]) =>
        Object.entries(methods).map(([method, operation]) => ({ ...operation, route, method: method.toUpperCase() })),
      );
    }
    return this;
  }

  async stop(signal = "SIGTERM") {
    this.process?.kill(signal);
    return (await this.ended)?.[0];
  }

  fetch(route, { token = this.token, headers, ...options } = {}) {
    return fetch(this.url + route, { ...options, headers: { ...(token && { Authorization: `Bearer ${token}` }), ...headers } });
  }

  async call(name, given = {}, options = {}) {
    const operation = this.operations.find((each) => each.operationId === name);
    const rest = { ...given };
    let route = operation.route.replace(/{(\w+)}/g, (_, key) => (delete rest[key], given[key] ?? 1));
    const body = operation.requestBody && JSON.stringify(rest);
    if (!body) route += "?" + new URLSearchParams(rest);
    const response = await this.fetch(route, { method: operation.method, body, ...options });
    const type = response.headers.get("content-type");
    const bytes = Buffer.from(await response.arrayBuffer());
    const answer = /[/+]json/.test(type) ? JSON.parse(bytes) : bytes;
    this.check(operation, response.status, type, answer);
    return { status: response.status, answer };
  }

  async ok(name, given, options) {
    const { status, answer } = await this.call(name, given, options);
    assert.ok(status < 300, `${name}: ${status} ${answer.detail}`);
    return answer;
  }

  async refused(expected, pattern, name, given, options) {
    const { status, answer } = await this.call(name, given, options);
    assert.equal(status, expected, JSON.stringify(answer));
    assert.match(answer.detail, pattern);
  }

  submit(name, content, more = {}, options = {}) {
    return this.ok("submit_attempt", { title: name, patch: adding(name, content), ...more }, options);
  }

  wait(attempt, options) {
    return this.ok("wait_for_verdict", { attempt: attempt.id ?? attempt, seconds: 120 }, options);
  }

  async judge(name, content, more, options) {
    return this.wait(await this.submit(name, content, more, options), options);
  }

  async tokenFor(role, campaign) {
    return (await this.ok("create_token", { name: role + (campaign ?? ""), role, campaign })).token;
  }

  async championFiles(campaign = 1) {
    const { text } = await this.ok("read_file", { campaign, path: "src", bytes: 1e6 });
    return text.trim().replaceAll("src/", "").split("\n").filter((name) => name !== "start.n");
  }

  async all(name, given = {}) {
    const items = [];
    for (let cursor = ""; cursor !== null; ) {
      const page = await this.ok(name, { limit: 1000, ...given, cursor });
      items.push(...page.items);
      cursor = page.next;
    }
    return items;
  }

  cli(words, options = {}) {
    const list = Array.isArray(words) ? words : words.split(" ");
    return run(thermited, list, { cwd: this.folder, ...options, env: { ...this.env, THERMITE_DATA: this.data, ...options.env } });
  }
}
