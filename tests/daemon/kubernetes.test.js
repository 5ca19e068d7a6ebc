import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { ClusterDaemon, reasonToSkip } from "./clusters.js";
import { Kubernetes, core, jobs, manifests } from "./kubernetes-cluster.js";
import { until } from "./support.js";

const skip = reasonToSkip("kubernetes");
if (skip) console.log(skip);

const role = "/apis/rbac.authorization.k8s.io/v1/namespaces/thermite-rigs/roles/thermite";

test("Kubernetes", { skip }, async (t) => {
  const cluster = new Kubernetes();
  t.after(() => cluster.end());
  await cluster.start();
  const daemon = await ClusterDaemon.start(t, {});
  const token = await cluster.newToken();
  const config = cluster.kubeconfig("daemon", { token });
  const settings = { url: "kubernetes://", name: "cluster", config, image: "toolchain", daemon_url: daemon.url, folder: cluster.file("$(pods)"), idle_seconds: 3600 };
  const refused = (pattern, more) => daemon.refused(400, pattern, "add_machine", { ...settings, ...more });
  const promoted = async (attempt) => {
    const { verdict, machine, reason } = await daemon.wait(attempt);
    assert.deepEqual([verdict, machine], ["promoted", "cluster"], reason ?? daemon.log);
  };
  const jobNames = async () => (await cluster.items(jobs)).map((job) => job.metadata.name);

  await t.test("what cannot work is refused, and leaves nothing", async () => {
    await refused(/needs an image/, { image: undefined });
    await refused(/does not accept our credentials/, { config: cluster.kubeconfig("wrong", { token: "wrong" }) });
    await refused(/forbidden.*namespace "default"/, { url: "kubernetes://default" });
    await refused(/no context 'tests'; did you mean 'test'/, { url: "kubernetes://?context=tests" });
    await refused(/unknown field "spec.tempelate"/, { options: '{"spec": {"tempelate": {}}}' });
    await refused(/may not change spec.parallelism/, { options: '{"spec": {"parallelism": 9}}' });
    await refused(/insecure-skip-tls-verify/, { config: cluster.kubeconfig("careless", { token }, { "insecure-skip-tls-verify": true }) });
    await refused(/not valid YAML/, { config: cluster.write("broken", "a: [") });
    assert.deepEqual(await cluster.contents(), []);
  });

  await t.test("our role grants nothing that the daemon can do without", async () => {
    const { rules } = await cluster.call("GET", role);
    const grants = rules.flatMap(({ apiGroups, resources, verbs }) =>
      resources.flatMap((resource) => verbs.map((verb) => ({ apiGroups, resources: [resource], verbs: [verb] }))),
    );
    const may = async ({ apiGroups: [group], resources: [resource], verbs: [verb] }) => {
      const spec = { resourceAttributes: { namespace: "thermite-rigs", group, resource, verb } };
      return (await cluster.call("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", { spec }, token)).status.allowed;
    };
    assert.equal(grants.length, 6);
    for (const lacking of grants) {
      await cluster.call("PATCH", role, { rules: grants.filter((each) => each !== lacking) });
      await until("the change", async () => !(await may(lacking)));
      await refused(/forbidden/);
    }
    await cluster.call("PATCH", role, { rules });
    await until("the change", () => may(grants.at(-1)));
  });

  await t.test("a client certificate and a plugin sign in as a token does", async () => {
    const credential = JSON.stringify({ kind: "ExecCredential", status: { token } });
    const users = {
      certificate: { "client-certificate": "client.crt", "client-key": cluster.client.key },
      plugin: { exec: { apiVersion: "client.authentication.k8s.io/v1", command: "printenv", args: ["ANSWER"], env: [{ name: "ANSWER", value: credential }] } },
    };
    for (const [name, user] of Object.entries(users)) {
      const { id } = await daemon.ok("add_machine", { ...settings, name, gpus: 1, config: cluster.kubeconfig(name, user) });
      await daemon.ok("remove_machine", { machine: id });
    }
  });

  let id;
  await t.test("a campaign runs in a Job with its GPUs, once its image can be pulled", async () => {
    daemon.editKit("[measure]", '[measure]\nmachines = ["cluster"]');
    await daemon.ok("change_kit", { kit: daemon.kit });
    ({ id } = await daemon.ok("add_machine", { ...settings, gpus: 2, gpu_model: "Tesla-P100" }));
    const attempt = await daemon.submit("a.n", 1);
    await daemon.shows(id, /ImagePullBackOff/);
    cluster.kubelet.images.toolchain = { PATH: "/usr/bin:/bin" };
    await promoted(attempt);
    const [{ spec }, ...others] = await cluster.items(`${core}/pods`);
    assert.deepEqual([others, spec.nodeName, spec.containers[0].resources.limits["nvidia.com/gpu"]], [[], "node1", "2"]);
    const [secret] = await cluster.items(`${core}/secrets`);
    assert.ok(!JSON.stringify(await cluster.items(jobs)).includes(atob(secret.data.token)));
    assert.ok(!JSON.stringify([daemon.log, await daemon.all("list_events")]).includes(token));
  });

  await t.test("a pod that is deleted is replaced", async () => {
    const [pod] = await cluster.items(`${core}/pods`);
    await cluster.call("DELETE", `${core}/pods/${pod.metadata.name}`);
    await until("its end", async () => !(await cluster.contents()).includes(pod.metadata.name));
    await promoted(await daemon.submit("b.n", 1));
  });

  const foreign = "thermite-000000000000";
  await t.test("after a crash our Job is deleted, and no other", async () => {
    const [stray] = await jobNames();
    const template = { spec: { restartPolicy: "Never", containers: [{ name: "rig", image: "other" }] } };
    const metadata = { name: foreign, labels: { "app.kubernetes.io/managed-by": "thermite" } };
    await cluster.call("POST", jobs, { metadata, spec: { suspend: true, template } });
    await daemon.stop("SIGKILL");
    await daemon.restart();
    await until("its end", async () => !(await jobNames()).includes(stray));
    await promoted(await daemon.submit("c.n", 1));
  });

  await t.test("an idle Job goes, with its pod, its Secret and its files", async () => {
    await daemon.ok("change_machine", { machine: id, idle_seconds: 1 });
    await until("their end", async () => (await cluster.contents()).join() === foreign);
    assert.deepEqual(fs.readdirSync(settings.folder), []);
    assert.equal((await daemon.ok("verify")).whole, true);
  });

  await t.test("the daemon's own manifest passes the cluster's checks", async () => {
    await cluster.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", `${manifests}/daemon.yaml`);
    assert.equal((await cluster.call("GET", "/apis/apps/v1/namespaces/thermite/statefulsets/thermite")).spec.replicas, 1);
    await until("its pod", async () => (await cluster.items("/api/v1/namespaces/thermite/pods")).length === 1);
  });
  await daemon.stop();
});
