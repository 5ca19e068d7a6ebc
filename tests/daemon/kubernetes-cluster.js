// A real control plane on loopback, with our manifests applied. No container can run here, so `Kubelet` stands in for
// the one of its only node: it runs a pod's command on this machine, and ignores the image and the resources.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import path from "node:path";
import { Servers, succeed, tools } from "./clusters.js";
import { freePort } from "./sshd.js";
import { here, sleep } from "./support.js";

const program = (name) => path.join(tools, "kubernetes/bin", name);
const flags = (settings) => Object.entries(settings).map(([key, value]) => `--${key}=${value}`);
export const manifests = path.join(here, "../../deploy/kubernetes");
export const core = "/api/v1/namespaces/thermite-rigs";
export const jobs = "/apis/batch/v1/namespaces/thermite-rigs/jobs";

class Kubelet {
  #containers = new Map();
  #isEnding = false;
  // By name: the variables that each has. Any other image cannot be pulled.
  images = {};

  constructor(cluster) {
    this.cluster = cluster;
    this.working = this.#work();
  }

  async #work() {
    for (; !this.#isEnding; await sleep(100)) {
      for (const pod of await this.cluster.items(`${core}/pods?fieldSelector=spec.nodeName=node1`)) await this.#tend(pod);
    }
  }

  async #tend(pod) {
    const { name, deletionTimestamp } = pod.metadata;
    const [spec] = pod.spec.containers;
    const report = (phase, state) => {
      const status = { phase, containerStatuses: [{ name: spec.name, image: spec.image, state }] };
      return this.cluster.call("PATCH", `${core}/pods/${name}/status`, { status });
    };
    const container = this.#containers.get(name);
    if (["Succeeded", "Failed"].includes(pod.status.phase) || (deletionTimestamp && !container)) {
      if (deletionTimestamp) await this.cluster.call("DELETE", `${core}/pods/${name}?gracePeriodSeconds=0`);
    } else if (container?.exitCode !== undefined) {
      const { exitCode, log } = container;
      const message = exitCode !== 0 && spec.terminationMessagePolicy === "FallbackToLogsOnError" ? log.slice(-2048) : "";
      await report(exitCode === 0 ? "Succeeded" : "Failed", { terminated: { exitCode, message } });
    } else if (container) {
      if (deletionTimestamp && !container.child.killed) container.child.kill("SIGTERM");
    } else if (!this.images[spec.image]) {
      await report("Pending", { waiting: { reason: "ImagePullBackOff", message: `Back-off pulling image "${spec.image}"` } });
    } else if (await this.#start(name, spec)) {
      await report("Running", { running: {} });
    }
  }

  async #start(name, spec) {
    const env = { ...this.images[spec.image] };
    for (const { name, value = "", valueFrom } of spec.env ?? []) {
      const secret = valueFrom && (await this.cluster.call("GET", `${core}/secrets/${valueFrom.secretKeyRef.name}`));
      if (secret && !secret.data) return false;
      env[name] = secret ? atob(secret.data[valueFrom.secretKeyRef.key]) : value;
    }
    const expand = (word) => word.replace(/\$\$|\$\(([^)]*)\)/g, (whole, variable) => (whole === "$$" ? "$" : (env[variable] ?? whole)));
    const [first, ...rest] = spec.command.map(expand);
    const child = spawn(first, rest, { env, cwd: "/", stdio: ["ignore", "pipe", "pipe"] });
    const container = { child, log: "" };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (bytes) => (container.log += bytes));
    container.ended = once(child, "close").then(([status]) => (container.exitCode = status ?? 137));
    this.#containers.set(name, container);
    return true;
  }

  async end() {
    this.#isEnding = true;
    await this.working;
    for (const { child } of this.#containers.values()) child.kill("SIGTERM");
    await Promise.all([...this.#containers.values()].map(({ ended }) => ended));
  }
}

export class Kubernetes extends Servers {
  adminToken = randomUUID();
  #agent = new https.Agent({ keepAlive: true });

  async start() {
    const [etcd, peers] = [await freePort(), await freePort()].map((port) => `http://127.0.0.1:${port}`);
    const store = { "data-dir": this.file("etcd"), "listen-client-urls": etcd, "advertise-client-urls": etcd, "listen-peer-urls": peers };
    this.serve("etcd", [program("etcd"), ...flags({ ...store, "heartbeat-interval": 20, "election-timeout": 200 })], {});

    this.port = await freePort();
    this.server = `https://127.0.0.1:${this.port}`;
    const own = await this.certify("server");
    this.authority = fs.readFileSync(own.certificate, "utf8");
    this.client = await this.certify("client", "/CN=system:serviceaccount:thermite:thermite");
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const signer = this.write("signer.key", privateKey.export({ type: "sec1", format: "pem" }));
    const serving = {
      "etcd-servers": etcd,
      "tls-cert-file": own.certificate,
      "tls-private-key-file": own.key,
      "client-ca-file": this.client.certificate,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": this.port,
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "10.0.0.0/24",
      "service-account-key-file": signer,
      "service-account-signing-key-file": signer,
      "service-account-issuer": "https://kubernetes.default.svc",
      "token-auth-file": this.write("tokens", `${this.adminToken},admin,admin,system:masters\n`, 0o600),
      "authorization-mode": "RBAC",
      "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
    };
    this.serve("apiserver", [program("kube-apiserver"), ...flags(serving)], {});
    await this.until("the API server", async () => (await sleep(100), await this.call("GET", "/readyz").catch(() => "")) === "ok");

    this.admin = this.kubeconfig("admin", { token: this.adminToken });
    const common = flags({ kubeconfig: this.admin, "leader-elect": false, "secure-port": 0, "kube-api-qps": 500 });
    const controllers = "--controllers=job,garbagecollector,serviceaccount,statefulset";
    this.serve("controllers", [program("kube-controller-manager"), ...common, controllers], {});
    this.serve("scheduler", [program("kube-scheduler"), ...common], {});
    await this.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", `${manifests}/rigs.yaml`);
    await this.until("the controllers", async () => (await this.call("GET", `${core}/serviceaccounts/default`)).kind !== "Status");

    const capacity = { cpu: "8", memory: "16Gi", "ephemeral-storage": "100Gi", pods: "20", "nvidia.com/gpu": "2" };
    const metadata = { name: "node1", labels: { "nvidia.com/gpu.product": "Tesla-P100" } };
    await this.call("POST", "/api/v1/nodes", { metadata, status: { capacity, conditions: [{ type: "Ready", status: "True" }] } });
    await this.call("PATCH", "/api/v1/nodes/node1", { spec: { taints: null } });
    this.kubelet = new Kubelet(this);
  }

  async end() {
    try {
      await this.kubelet?.end();
    } finally {
      this.#agent.destroy();
      await super.end();
    }
  }

  kubeconfig(name, user, cluster = {}) {
    const config = {
      "current-context": "test",
      contexts: [{ name: "test", context: { cluster: "test", user: "test", namespace: "thermite-rigs" } }],
      clusters: [{ name: "test", cluster: { server: this.server, "certificate-authority-data": btoa(this.authority), ...cluster } }],
      users: [{ name: "test", user }],
    };
    return this.write(`${name}.kubeconfig`, JSON.stringify(config), 0o600);
  }

  kubectl(...words) {
    return succeed(program("kubectl"), words, { env: { KUBECONFIG: this.admin, HOME: this.folder } });
  }

  // For the ServiceAccount of our manifests.
  async newToken() {
    return (await this.call("POST", "/api/v1/namespaces/thermite/serviceaccounts/thermite/token", {})).status.token;
  }

  async call(method, route, body, token = this.adminToken) {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": `application/${method === "PATCH" ? "merge-patch+" : ""}json` };
    const request = https.request(this.server + route, { method, headers, ca: this.authority, agent: this.#agent });
    const [response] = await once(request.end(body && JSON.stringify(body)), "response");
    const text = Buffer.concat(await response.toArray()).toString();
    return response.headers["content-type"] === "application/json" ? JSON.parse(text) : text;
  }

  async items(route) {
    const answer = await this.call("GET", route);
    assert.ok(answer.items, JSON.stringify(answer));
    return answer.items;
  }

  // The names of all Jobs, pods and Secrets in the rigs' namespace.
  async contents() {
    const lists = await Promise.all([jobs, `${core}/pods`, `${core}/secrets`].map((route) => this.items(route)));
    return lists.flat().map((each) => each.metadata.name);
  }
}
