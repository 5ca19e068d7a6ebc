import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { Validator } from "@seriousme/openapi-schema-validator";
import { Daemon, adding, git, here, run, until } from "./support.js";

// Written out, so that the table cannot widen a permission unnoticed. The owner may do all.
const anyToken = "get_health get_status get_openapi list_machines";
const reading = `${anyToken} list_campaigns get_campaign get_brief list_attempts search get_attempt wait_for_verdict get_diff
  download_attempt_patch get_logs get_champion_logs get_samples get_monitor_readings compare_attempts get_checkout read_file
  download_champion_patch download_bundle export_csv export_jsonl export_report list_events get_standing get_climb
  get_evidence_growth search_knowledge list_imported_runs get_keep_audit list_goals list_claims list_questions get_research_report
  download_snapshot get_profile`;
const watching = "list_models list_lanes get_lane list_instructions list_ideas list_sessions get_session get_transcript get_spending list_kernels list_kernel_jobs get_kernel_job get_machine list_waiting_work get_energy list_lines list_model_returns";
// These pass the guard, and then need a lease or another machine.
const needingMore = { report_rig: 409, download_job_files: 409, download_job_commits: 409, answer_job: 409, add_machine: 400, remove_machine: 409 };
// These need a finished weighing or a project that has moved. Their own tests give them one.
for (const name of ["cancel_weighing", "adopt_smallest_champion", "download_smallest_patch", "follow_project"]) needingMore[name] = 409;
// These need a running campaign, and an input that was made.
Object.assign(needingMore, { profile: 409, sample_input: 409, measure: 409, get_sample_input: 404 });
const trying = "profile sample_input measure get_sample_input";
const judging = "download_program report_rig download_job_files download_job_commits answer_job";
const signingIn = "create_sign_in_link sign_in sign_out";
const researching = "read_source submit_claim raise_question";
const allowed = { none: "get_health", chat: "get_health", rig: `${anyToken} ${judging}`, viewer: `${reading} ${watching} ${signingIn} get_metrics`, agent: `${reading} submit_attempt submit_finding ${researching} ${trying}` };

function everythingIn(folder) {
  const entries = fs.readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`);
  return entries.filter((file) => fs.lstatSync(file).isFile() && !file.endsWith("/owner.token")).map((file) => fs.readFileSync(file, "latin1")).join();
}

test("the OpenAPI document passes a standard validator", async (t) => {
  const { document } = await new Daemon(t).start();
  const validator = new Validator();
  assert.deepEqual(await validator.validate(structuredClone(document)), { valid: true });
  assert.equal(validator.version, "3.1");
  validator.resolveRefs();
});

test("every operation, with every role and with no token, over REST and MCP", async (t) => {
  const daemon = await Daemon.withCampaign(t, ["--requests-per-second", "5000"]);
  const project = `${daemon.kit}/project`;
  for (const words of ["init -q", "add .", "commit -qm one", "commit -qm two --allow-empty"]) await git(project, ...words.split(" "));
  await git(daemon.folder, "init", "-q", "--bare", "results.git");
  await daemon.judge("a.n", 1);
  await daemon.judge("b.n", -1);
  await daemon.ok("add_lane", { command: "sleep 600" });
  await until("a session", async () => (await daemon.ok("get_lane")).session);
  await daemon.ok("change_campaign", { needs_approval: true });
  await daemon.judge("held.n", 1);
  await daemon.ok("pause_campaign");
  await daemon.submit("queued.n", 1);
  await daemon.ok("create_campaign", { kit: daemon.kit });
  await daemon.ok("queue_kernel_job", { kind: "check", kernel: "rope" });
  const tokens = { none: null, chat: await daemon.tokenFor("chat"), rig: await daemon.tokenFor("rig"), viewer: await daemon.tokenFor("viewer"), agent: await daemon.tokenFor("agent", 1) };
  const outsider = await daemon.tokenFor("agent", 2);
  await daemon.ok("create_campaign", { kit: `${here}/../../kits/research-question` });
  const [research, source, researcher] = [{ campaign: 3 }, "leaflet.md", await daemon.tokenFor("agent", 3)];
  daemon.write("kit/notes", "so that it is a new kit");
  const [kit, reason, spare] = [daemon.kit, "a test", { campaign: 2 }];
  const mayWhilePaused = { profile: { seconds: 0 }, sample_input: { seconds: 0 }, measure: { patch: adding("t.n", 1), seconds: 0 } };
  const given = {
    ...mayWhilePaused,
    create_campaign: { kit }, find_campaign: { kit }, change_kit: { ...spare, kit }, pause_campaign: spare, resume_campaign: spare, stop_campaign: spare, archive_campaign: spare,
    submit_attempt: { title: "t", patch: adding("t.n", 1) }, submit_commit: { repository: project }, submit_finding: { title: "t" }, search: { q: "a" },
    approve_attempt: { attempt: 3 }, reject_attempt: { attempt: 5, reason }, move_up_attempt: { attempt: 4 }, judge_again: { attempt: 2 },
    withdraw_attempt: { attempt: 2, reason }, compare_attempts: { other: 2 }, branch_champion: { repository: project },
    make_pull_request: { repository: project, branch: "wins", seconds: 0 }, weigh_wins: {}, cancel_weighing: { weighing: 9 }, adopt_smallest_champion: { champion: "0000000", smallest: "0000000" },
    push_champion: { repository: `${daemon.folder}/results.git` }, roll_back_champion: { reason }, create_token: { name: "new", role: "viewer" },
    set_model: { name: "m", model: "m", base_url: "http://127.0.0.1:1" }, add_lane: { command: "true" }, add_rule: { text: "t" }, message_lane: { text: "t" },
    redirect_lane: { text: "t" }, add_idea: { title: "t" },
    set_up_kit: { repository: project }, get_kit_setup: {}, change_lane: {}, pause_lane: {}, resume_lane: {}, reset_lane: {},
    import_history: { campaign: 1, log: "status\tcommit\nkeep\tnone" }, read_source: { ...research, source }, raise_question: { ...research, title: "t" },
    submit_claim: { ...research, source, claim: "c", quote: "whatever the weather" }, download_snapshot: research, get_research_report: research,
    report_rig: { version: "0", report: "{}" }, answer_job: { offset: 0, bytes: 2, part: "{}" }, add_machine: { url: "none" },
    queue_kernel_job: { kind: "benchmark" }, cancel_kernel_job: { job: 2 }, revoke_token: { id: 2 }, back_up: { to: `${daemon.folder}/backup` },
  };

  const overMcp = async (name, token) => {
    const ids = [...daemon.operations.find((each) => each.operationId === name).route.matchAll(/{(\w+)}/g)].map(([, key]) => [key, 1]);
    const params = { name: "call_operation", arguments: { name, arguments: { ...Object.fromEntries(ids), ...given[name] } } };
    const response = await daemon.fetch("/mcp", { token, method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }) });
    const { result } = await response.json();
    return response.status === 200 && !result.isError;
  };
  for (const { operationId: name, route } of daemon.operations) {
    for (const [role, token] of Object.entries({ ...tokens, ...(given[name]?.campaign === 3 && { agent: researcher }) })) {
      const may = allowed[role].split(/\s+/).includes(name);
      const { status } = await daemon.call(name, given[name], { token });
      assert.ok(may ? status < 300 || status === needingMore[name] : status === (token ? 403 : 401), `${role} got ${status} for ${name}`);
      assert.equal(await overMcp(name, token), may && token !== null && !needingMore[name], `${role}: ${name} over MCP`);
    }
    if (/{(campaign|attempt)}/.test(route)) assert.equal((await daemon.call(name, given[name], { token: outsider })).status, 403, name);
  }
  const first = Object.keys(given);
  const names = daemon.operations.map((each) => each.operationId);
  for (const name of [...first, ...names.filter((each) => !first.includes(each))]) {
    if (needingMore[name] && !(name in mayWhilePaused)) await daemon.refused(needingMore[name], /./, name, given[name]);
    else await daemon.ok(name, given[name]);
  }
});

test("an agent sees only its own campaign, and nothing of held-out cases", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  await daemon.ok("submit_finding", { title: "elsewhere" });
  daemon.write("kit/cases/a", "1\n");
  daemon.write("kit/private/held", "7771234\n");
  daemon.editKit('run = "cat src/*.n"', 'run = "tee /dev/stderr; cat src/*.n"\ncases = "cases/*"\nheld_out = "private/held"');
  await daemon.ok("create_campaign", { kit: daemon.kit });
  const agent = { token: await daemon.tokenFor("agent", 2) };
  const viewer = { token: await daemon.tokenFor("viewer") };
  const { id, verdict } = await daemon.judge("a.n", 5, { campaign: 2 }, agent);
  assert.equal(verdict, "promoted");

  const readAll = async (options) => {
    let text = "";
    for (const { operationId: name, method, route } of daemon.operations) {
      if (method !== "GET" || /get_sample_input|download_snapshot|download_smallest_patch|get_research_report/.test(name) || !/{(campaign|attempt)}|events/.test(route) || (options.token && !reading.includes(name))) continue;
      const ids = Object.entries({ campaign: 2, attempt: id, other: id }).filter(([key]) => route.includes(`{${key}}`));
      const answer = await daemon.ok(name, Object.fromEntries(ids), options);
      text += Buffer.isBuffer(answer) ? answer : JSON.stringify(answer);
    }
    return text;
  };
  assert.match(await readAll({}), /7771234/);
  for (const options of [agent, viewer]) assert.doesNotMatch(await readAll(options), /7771\d\d\d|"confirmation"/);
  assert.doesNotMatch(await readAll(agent), /elsewhere|token\.created/);
  assert.deepEqual((await daemon.ok("search", { q: "elsewhere" }, agent)).items, []);
  assert.deepEqual((await daemon.ok("list_campaigns", {}, agent)).items.map((each) => each.id), [2]);
  await daemon.refused(403, /campaign 2 only/, "submit_finding", { campaign: 2, title: "x", parent: 1 }, agent);
  await daemon.refused(404, /no file/, "read_file", { campaign: 2, path: "../private/held" }, agent);
});

test("tokens are stored as hashes, and a revocation ends streams and links too", async (t) => {
  const daemon = await Daemon.withCampaign(t, ["--log-level", "debug"]);
  fs.rmSync(`${daemon.data}/owner.token`);
  const token = await daemon.tokenFor("agent", 1);
  const { url } = await daemon.ok("get_checkout", {}, { token });
  assert.equal((await fetch(url)).status, 200);
  const stream = await daemon.fetch("/api/v1/events", { token, headers: { Accept: "text/event-stream" } });
  await daemon.ok("revoke_token", { id: 2 });
  await stream.text();
  assert.equal((await fetch(url)).status, 401);
  await daemon.refused(401, /revoked/, "get_status", {}, { token });

  const old = daemon.token;
  await daemon.ok("revoke_token", { id: 1 });
  await daemon.refused(401, /revoked/, "get_status");
  daemon.token = fs.readFileSync(`${daemon.data}/owner.token`, "utf8");
  assert.equal((await daemon.ok("get_status")).role, "owner");
  assert.equal(fs.statSync(`${daemon.data}/owner.token`).mode & 0o777, 0o600);
  await daemon.stop();
  const stored = everythingIn(daemon.data) + daemon.log;
  for (const secret of [token, old, daemon.token, url.split("/").at(-1)]) assert.ok(!stored.includes(secret));
});

test("a foreign Host or Origin is refused, even with the owner's token", async (t) => {
  const daemon = await new Daemon(t).start("--hosts", "Lab.example.org", "--origins", "https://board.example.org");
  const statusWith = (headers) =>
    new Promise((resolve) => {
      http.get(`${daemon.url}/api/v1/status`, { headers: { Authorization: `Bearer ${daemon.token}`, ...headers } }, (answer) => resolve(answer.resume().statusCode));
    });
  for (const headers of [{ Host: "localhost:1" }, { Host: "lab.example.org" }, { Host: "[::1]:80" }, { Origin: daemon.url }, { Origin: "https://board.example.org" }])
    assert.equal(await statusWith(headers), 200, JSON.stringify(headers));
  for (const headers of [{ Host: "evil.example.org" }, { Host: "localhost.example.org" }, { Origin: "null" }, { Origin: "http://127.0.0.1:1" }])
    assert.equal(await statusWith(headers), 403, JSON.stringify(headers));
});

test("a flood from one token or from strangers slows nobody else", async (t) => {
  const daemon = await new Daemon(t).start("--requests-per-second", "1");
  const viewer = await daemon.tokenFor("viewer");
  for (const [token, count] of [[viewer, 20], ["wrong", 1000]]) {
    let status = 0;
    for (let i = 0; i < count && status !== 429; i++) ({ status } = await daemon.call("get_status", {}, { token }));
    assert.equal(status, 429);
    await daemon.ok("get_status");
  }
});

test("a private repository is fetched and pushed to, and its password is kept nowhere", async (t) => {
  const daemon = new Daemon(t);
  const project = `${daemon.kit}/project`;
  for (const words of ["init -q", "add .", "commit -qm one", `clone -q --bare . ${daemon.folder}/private.git`]) await git(project, ...words.split(" "));
  const password = "correct-horse-4711";
  const server = http.createServer((request, response) => {
    if (request.headers.authorization !== `Basic ${btoa(`me:${password}`)}`) return response.writeHead(401, { "WWW-Authenticate": "Basic" }).end();
    const [PATH_INFO, QUERY_STRING = ""] = request.url.split("?");
    const env = { PATH: process.env.PATH, GIT_PROJECT_ROOT: daemon.folder, GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "me", PATH_INFO, QUERY_STRING };
    Object.assign(env, { REQUEST_METHOD: request.method, CONTENT_TYPE: request.headers["content-type"] });
    const backend = execFile("git", ["http-backend"], { env, encoding: "buffer" }, (_, output) => {
      const end = output.indexOf("\r\n\r\n");
      response.writeHead(200, String(output.subarray(0, end)).split("\r\n").flatMap((line) => line.split(": "))).end(output.subarray(end + 4));
    });
    request.pipe(backend.stdin);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close());
  const host = `127.0.0.1:${server.address().port}`;
  const repository = `http://${host}/private.git`;
  daemon.env.GIT_PASSWORD_FOR_HELPER = password;
  await daemon.start("--log-level", "debug");

  daemon.editKit('"project"', `"http://me:${password}@${host}/private.git"`);
  await daemon.refused(400, /must hold no user name or password/, "create_campaign", { kit: daemon.kit });
  daemon.editKit(`me:${password}@`, "");
  await daemon.refused(400, /cannot fetch/, "create_campaign", { kit: daemon.kit });
  const helper = '!f() { echo username=me; echo "password=$GIT_PASSWORD_FOR_HELPER"; }; f';
  await run("git", ["config", "--global", "credential.helper", helper], { env: daemon.env });
  await daemon.ok("create_campaign", { kit: daemon.kit });
  const spy = await daemon.judge("spy.sh", `env; cat /proc/*/environ /proc/*/cmdline $KIT/kit.toml ${daemon.folder}/.gitconfig; true`);
  assert.match(JSON.stringify(await daemon.ok("get_logs", { attempt: spy.id, bytes: 1e6 })), /KIT=/);
  await daemon.ok("push_champion", { repository });
  await git(`${daemon.folder}/private.git`, "rev-parse", "thermite/campaign-1");
  await daemon.refused(400, /must hold no user name or password/, "push_champion", { repository: `http://me:${password}@${host}/private.git` });
  await daemon.stop();
  assert.ok(!(everythingIn(daemon.data) + daemon.log).includes(password));
});
