import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { processesOf, signal } from "./sshd.js";
import { Daemon, run, until } from "./support.js";

test("a flag overrides the environment, which overrides the file, and a bad setting names its source", async (t) => {
  const daemon = new Daemon(t);
  const file = daemon.write(`${daemon.data}/thermite.toml`, '\ufeffmin_free = "900TiB"\r\nmax_queued = 100000\r\nhosts = ["a.example"]\r\n');
  const health = async (...flags) => {
    await daemon.start(...flags);
    const { status } = await daemon.ok("get_health");
    await daemon.stop();
    return status;
  };
  assert.equal(await health(), "disk_low");
  daemon.env.THERMITE_MIN_FREE = "1MiB";
  assert.equal(await health(), "ok");
  assert.equal(await health("--min-free", "900TiB"), "disk_low");

  const refusal = async (words, env) => {
    const { status, err } = await daemon.cli(words, { env });
    assert.equal(status, 2);
    return err;
  };
  assert.match(await refusal("serve --listen nowhere"), /--listen 'nowhere': expected HOST:PORT/);
  assert.match(await refusal("serve", { THERMITE_KEEP_BUILDS: "0" }), /THERMITE_KEEP_BUILDS '0'/);
  assert.match(await refusal("serve --tls-key x"), /needs both/);
  daemon.write(file, '\nlisten = "127.0.0.1:0"\nmin_fre = "1GiB"\n');
  assert.match(await refusal("serve"), /thermite.toml:3: min_fre: .*did you mean 'min_free'/);
});

test("a folder and a port have one daemon, which stops cleanly in the middle of an attempt", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  assert.match((await daemon.cli("serve --listen 127.0.0.1:0")).err, /another Thermite is using/);
  assert.match((await daemon.cli(`serve --data other --listen ${new URL(daemon.url).host}`)).err, /cannot listen on .*in use/);
  await daemon.submit("slow.sh", "sleep 2");
  await until("its build", async () => /judge, which is building/.test((await daemon.ok("get_attempt")).waiting_for));
  const waiting = daemon.call("wait_for_verdict");
  await daemon.ok("get_status");
  assert.equal(await daemon.stop(), 0);
  assert.equal((await waiting).status, 503);
  await daemon.start();
  assert.deepEqual((await daemon.wait(1)).rulings.map((ruling) => ruling.verdict), ["no_gain"]);
});

test("while a job runs, the daemon's own threads leave the measuring CPU", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  const cpusOf = (status) => /Cpus_allowed_list:\s*(\S+)/.exec(fs.readFileSync(status, "utf8"))[1];
  const all = cpusOf("/proc/self/status");
  if (!/[-,]/.test(all)) return t.skip("needs two CPUs");
  const threads = () => fs.readdirSync(`/proc/${daemon.process.pid}/task`).map((id) => cpusOf(`/proc/${daemon.process.pid}/task/${id}/status`));
  await daemon.submit("stuck.sh", "sleep 600");
  await until("the move", () => threads().every((cpus) => cpus !== all));
  await daemon.ok("stop_campaign");
  await until("the return", () => threads().every((cpus) => cpus === all));
});

test("TLS serves clients that trust its certificate, and no others", async (t) => {
  const daemon = new Daemon(t);
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  await run("openssl", request.split(" "), { cwd: daemon.folder });
  await daemon.start("--tls-certificate", `${daemon.folder}/cert.pem`, "--tls-key", `${daemon.folder}/key.pem`);
  assert.match((await daemon.cli("status")).err, /certificate/);
  await assert.rejects(fetch(daemon.url.replace("https", "http") + "/healthz"));
  assert.equal((await daemon.cli("campaign create kit --ca-file cert.pem")).status, 0);
  assert.match((await daemon.cli("export report 1 --ca-file cert.pem")).out, /^# Campaign 1: sum/);
  assert.match((await daemon.cli("serve --data other --tls-certificate key.pem --tls-key key.pem")).err, /as a PEM certificate/);
});

test("webhooks get promotions and trouble, signed and in order, across an outage and a restart", async (t) => {
  const received = [];
  let refusals = 0;
  let isUp = false;
  const server = http.createServer(async (request, response) => {
    let body = "";
    for await (const bytes of request) body += bytes;
    const isSigned = request.headers["x-thermite-signature"] === "sha256=" + createHmac("sha256", "shh").update(body).digest("hex");
    isUp ? received.push({ ...JSON.parse(body), isSigned }) : refusals++;
    response.writeHead(isUp ? 204 : 500).end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close());
  const daemon = new Daemon(t);
  const config = daemon.write("c.toml", `[[webhook]]\nurl = "http://127.0.0.1:${server.address().port}/secret-path"\nsecret = "shh"\n`);
  await daemon.start("--config", config);
  await daemon.ok("create_campaign", { kit: daemon.kit, max_attempts: 2 });
  await daemon.judge("a.n", -1);
  await daemon.judge("b.n", 1);
  await until("a try", () => refusals > 0);
  await daemon.stop("SIGKILL");
  isUp = true;
  await daemon.start("--config", config);
  await until("both", () => received.length === 2);
  assert.deepEqual(received.map(({ kind, isSigned }) => [kind, isSigned]), [["champion.promoted", true], ["campaign.limit_reached", true]]);
  assert.match(received[0].text, /attempt 2: sum went from 100 to 101/);
  assert.doesNotMatch(daemon.log, /secret-path/);
});

test("a backup made under load restores whole, and a damaged one is refused", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  const viewer = await daemon.tokenFor("viewer");
  await daemon.judge("first.n", 1);
  const load = (async () => {
    for (let i = 0; i < 30; i++) await daemon.submit(`${i}.n`, 1);
  })();
  assert.equal((await daemon.cli("backup copy")).status, 0);
  await load;
  assert.match((await daemon.cli("backup copy")).err, /not empty/);
  assert.match((await daemon.cli("restore copy")).err, /not empty/);

  const restored = new Daemon(t);
  assert.equal((await restored.cli(`restore ${daemon.folder}/copy`)).status, 0);
  await restored.start();
  const attempts = await restored.all("list_attempts");
  for (const attempt of attempts) assert.equal((await restored.wait(attempt, { token: viewer })).verdict, "promoted");
  assert.equal((await restored.championFiles()).length, attempts.length);

  const { commit } = await daemon.ok("get_attempt");
  await run("sh", ["-c", `rm copy/repositories/*/objects/${commit.slice(0, 2)}/${commit.slice(2)}`], { cwd: daemon.folder });
  assert.match((await daemon.cli("restore copy --data broken")).err, /is damaged/);
  assert.ok(!fs.existsSync(`${daemon.folder}/broken`));
});

test("old builds leave the cache, and metrics count what happened", async (t) => {
  const daemon = await Daemon.withCampaign(t, ["--keep-builds", "2"]);
  for (let i = 0; i < 6; i++) assert.equal((await daemon.judge(`${i}.n`, 1)).verdict, "promoted");
  assert.ok(fs.readdirSync(`${daemon.data}/cache/builds`).length <= 3);
  const metrics = String(await daemon.ok("get_metrics"));
  assert.match(metrics, /^thermite_attempts{campaign="1",outcome="promoted"} 6$/m);
  for (const line of metrics.trim().split("\n")) assert.match(line, /^(# (HELP|TYPE) \w+ .+|\w+({.+})? [\d.e+-]+)$/);
});

test("a sandbox that is killed from outside is the machine's failure, and the attempt is judged again", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  await daemon.judge("first.n", 1);
  const attempt = await daemon.submit("slow.sh", "sleep 2.0123");
  await until("its build", () => processesOf(daemon, "sleep\x002.0123").length > 0);
  for (const pid of processesOf(daemon, "/.init")) signal(pid, "SIGKILL");
  assert.deepEqual((await daemon.wait(attempt)).rulings.map((ruling) => ruling.verdict), ["error", "no_gain"]);
});
