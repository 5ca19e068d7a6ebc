// RunPod's REST API v2 as its OpenAPI document describes it. A pod really runs its `args` with its `env`, in a
// PID namespace, and only its sshd is told to listen elsewhere than on port 22.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import Ajv from "ajv/dist/2020.js";
import { freePort, listen, scratchFolder, sshd } from "./sshd.js";
import { sleep } from "./support.js";

const container = [...(process.getuid() === 0 ? [] : ["--map-current-user"]), "--pid", "--fork", "--mount-proc", "--kill-child"];
export const canRunPods = spawnSync("unshare", [...container, "curl", "--version"]).status === 0;

const text = { type: "string" };
const flag = { type: "boolean" };
const texts = { type: "array", items: text };
const atLeast = (minimum) => ({ type: "integer", minimum });
const only = (properties, required = []) => ({ type: "object", properties, required, additionalProperties: false });
const isPodRequest = new Ajv({ allErrors: true }).compile(
  only(
    {
      ...{ name: text, image: text, args: text, disk: atLeast(1), ports: texts, registry: text, dataCenterIds: texts },
      ...{ globalNetworking: flag, startSsh: flag, startJupyter: flag, cloud: { enum: ["SECURE", "COMMUNITY"] } },
      env: { type: "object", additionalProperties: text },
      gpu: only({ id: text, count: atLeast(1), minCudaVersion: text, allowedCudaVersions: texts }, ["id"]),
      cpu: only({ id: text, vcpuCount: atLeast(2) }, ["id", "vcpuCount"]),
      mounts: only({ persistent: { type: "object" }, network: { type: "array" } }),
    },
    ["name", "image"],
  ),
);

export const gpu = {
  ...{ id: "NVIDIA GeForce RTX 4090", name: "RTX 4090", pool: null, manufacturer: "NVIDIA", memory: 24, secure: true, community: true },
  ...{ price: { secure: 0.6, community: 0.3 }, maxCount: { secure: 8, community: 4 } },
};
const cpu = { id: "cpu5c", name: "Compute-Optimized", group: "Gen 5", vcpu: { min: 2, max: 32 }, ramGbPerVcpu: 2, price: { securePerVcpu: 0.04, serverlessPerVcpu: 0.05 } };

export const problem = (status, detail, more = {}) => ({ status, body: { title: http.STATUS_CODES[status], status, detail, ...more } });

export class Runpod {
  key = "rpa_ACCOUNT0123456789";
  gpu = structuredClone(gpu);
  pods = new Map();
  // Each has `method`, `route`, `body`, `key` and `time`.
  requests = [];
  // What becomes of the next requests to create: an answer, or a function that gets the usual one to call.
  faults = [];
  // Without this, a pod stays PROVISIONING.
  boots = true;
  deletingSeconds = 0;
  #containers = new Map();

  static async start(t) {
    const mock = new Runpod();
    mock.folder = scratchFolder();
    const server = http.createServer((request, response) => mock.#serve(request, response));
    mock.url = `http://127.0.0.1:${await listen(server)}/v2`;
    t.after(async () => {
      server.close().closeAllConnections();
      await Promise.all([...mock.pods.keys()].map((id) => mock.#delete(id)));
      fs.rmSync(mock.folder, { recursive: true, force: true, maxRetries: 5 });
    });
    return mock;
  }

  creates() {
    return this.requests.filter(({ method, route }) => method === "POST" && route === "/v2/pods");
  }

  names() {
    return [...this.pods.values()].map((pod) => pod.name);
  }

  add(fields) {
    const id = `pod${Math.random().toString(36).slice(2)}`;
    const pod = { id, status: "PROVISIONING", actions: ["terminate"], cost: 1, env: {}, runtime: null, ssh: { proxy: null, direct: null }, ...fields };
    this.pods.set(id, pod);
    return pod;
  }

  async #serve(request, response) {
    let sent = "";
    for await (const bytes of request) sent += bytes;
    const key = request.headers.authorization?.replace("Bearer ", "");
    const call = { method: request.method, route: request.url, body: sent && JSON.parse(sent), key, time: performance.now() };
    this.requests.push(call);
    const usual = () => this.#answer(call, request.headers["content-type"]);
    const fault = (this.creates().at(-1) === call && this.faults.shift()) || usual;
    const answer = typeof fault === "function" ? await fault(usual) : fault;
    if (!answer) return request.socket.destroy();
    response.writeHead(answer.status, {
      "Content-Type": answer.status < 400 ? "application/json" : "application/problem+json",
      RateLimit: '"minute";r=50;t=12, "hour";r=2800;t=1812',
      "RateLimit-Policy": '"minute";q=60;w=60, "hour";q=3000;w=3600',
      ...answer.headers,
    });
    response.end(answer.body && JSON.stringify(answer.body));
  }

  async #answer({ method, route, body, key }, type) {
    const id = /^\/v2\/pods\/(\w+)$/.exec(route)?.[1];
    if (key !== this.key && key !== `rpa_POD${id}`) return problem(401, "invalid API key");
    if (method === "DELETE") await sleep(1000 * this.deletingSeconds);
    if (method === "DELETE" && id) return (await this.#delete(id)) ? { status: 204 } : problem(404, "pod not found");
    if (method === "POST" && route === "/v2/pods") return type === "application/json" ? this.#create(body) : problem(415, "not JSON");
    const lists = { "/v2/pods": { pods: [...this.pods.values()] }, "/v2/catalog/gpus": { gpus: [this.gpu] }, "/v2/catalog/cpus": { cpus: [cpu] } };
    return method === "GET" && lists[route] ? { status: 200, body: lists[route] } : problem(404, "no such route");
  }

  async #create(body) {
    if (!isPodRequest(body)) {
      const errors = isPodRequest.errors.map((error) => `$${error.instancePath}: ${error.message} ${error.params.additionalProperty ?? ""}`);
      return problem(422, "request validation failed", { errors });
    }
    if (!body.gpu === !body.cpu) return problem(400, "exactly one of gpu or cpu must be set");
    const cost = body.gpu ? this.gpu.price[(body.cloud ?? "SECURE").toLowerCase()] * body.gpu.count : cpu.price.securePerVcpu * body.cpu.vcpuCount;
    const pod = this.add({ ...body, cost });
    const created = structuredClone(pod);
    if (this.boots) await this.#boot(pod);
    return { status: 201, body: created };
  }

  async #boot(pod) {
    const [folder, port] = [path.join(this.folder, pod.id), await freePort()];
    fs.mkdirSync(folder);
    const own = `-o ListenAddress=127.0.0.1:${port} -o PermitUserRC=no -o KexAlgorithms=curve25519-sha256`;
    fs.writeFileSync(path.join(folder, "sshd"), `#!/bin/sh\nexec ${sshd} ${own} "$@"\n`, { mode: 0o755 });
    const env = { ...pod.env, PATH: `${folder}:/usr/bin:/bin`, TMPDIR: folder, RUNPOD_POD_ID: pod.id, RUNPOD_API_KEY: `rpa_POD${pod.id}` };
    const child = spawn("unshare", [...container, "sh", "-c", `exec ${pod.args}`], { env, stdio: "ignore" });
    this.#containers.set(pod.id, { child, ended: once(child, "close") });
    const direct = { host: "127.0.0.1", port, username: os.userInfo().username, command: "ssh" };
    Object.assign(pod, { status: "RUNNING", runtime: {}, ssh: { proxy: null, direct: pod.ports.includes("22/tcp") ? direct : null } });
  }

  async #delete(id) {
    const running = this.#containers.get(id);
    running?.child.kill("SIGKILL");
    await running?.ended;
    return this.pods.delete(id);
  }
}
