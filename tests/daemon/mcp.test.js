import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { Daemon, git, here, run, thermited } from "./support.js";

const skip = parseInt(process.versions.node) < 20 && "the MCP SDK needs Node 20";
const stateless = "2026-07-28";

async function connect(t, daemon, token, transport, version) {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client({ name: "test", version: "1" }, version === stateless ? { versionNegotiation: { mode: { pin: version } } } : {});
  await client.connect(
    transport === "stdio"
      ? new StdioClientTransport({ command: thermited, args: ["mcp"], env: { THERMITE_URL: daemon.url, THERMITE_TOKEN: token } })
      : new StreamableHTTPClientTransport(new URL("/mcp", daemon.url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }),
  );
  t.after(() => client.close());
  assert.equal(client.getNegotiatedProtocolVersion(), version);
  const use = async (name, given = {}) => {
    const result = await client.callTool({ name, arguments: given });
    assert.ok(!result.isError, result.content[0].text);
    assert.ok(result.content[0].text.length < 20_000);
    return result.structuredContent;
  };
  return { client, use };
}

for (const transport of ["http", "stdio"]) {
  for (const version of ["2025-11-25", stateless]) {
    test(`the official SDK takes a proposal to promoted over ${transport} in ${version}`, { skip }, async (t) => {
      const daemon = await Daemon.withCampaign(t, [], { goal: "Raise the sum" });
      const { client, use } = await connect(t, daemon, await daemon.tokenFor("agent", 1), transport, version);
      assert.ok((await client.listTools()).tools.length <= 17);
      assert.match((await use("get_brief")).text, /Raise the sum[^]*editable = /);
      const { command, base } = await use("get_checkout");
      await daemon.judge("meanwhile.n", 1);
      const checkout = (await run("sh", ["-c", command], { cwd: daemon.folder, env: daemon.env })).out.trim();
      assert.deepEqual(fs.readdirSync(`${checkout}/src`), ["start.n"]);
      daemon.write(`${checkout}/src/start.n`, "200\n");
      const { id } = await use("submit_attempt", { title: "Double it", patch: (await git(checkout, "diff")) + "\n", base });
      const win = await use("wait_for_verdict", { attempt: id });
      assert.deepEqual([win.verdict, win.author, win.metrics[0].candidate], ["promoted", "agent1", 201]);
      assert.equal((await use("list_attempts", { verdict: "promoted" })).items.length, 2);
      assert.equal((await use("read_file", { path: "src/start.n" })).text, "200\n");

      const refusal = await client.callTool({ name: "call_operation", arguments: { name: "approve_attempt", arguments: { attempt: id } } });
      assert.ok(refusal.isError && /role owner/.test(refusal.content[0].text));
      await assert.rejects(client.callTool({ name: "nothing", arguments: {} }), /no tool/);
    });
  }
}

test("an answer that has a text but no pages comes whole", { skip }, async (t) => {
  const daemon = await Daemon.withCampaign(t);
  const { use } = await connect(t, daemon, daemon.token, "http", stateless);
  assert.equal((await use("call_operation", { name: "add_rule", arguments: { campaign: 1, text: "Be brief" } })).text, "Be brief");
});

test("answers fit a model's context, and their cursors lose nothing", { skip }, async (t) => {
  const daemon = await Daemon.withCampaign(t);
  const { use } = await connect(t, daemon, daemon.token, "http", stateless);
  for (let i = 0; i < 100; i++) await daemon.ok("submit_finding", { title: "é".repeat(240), text: "x".repeat(60_000) });
  const content = '"é😀'.repeat(20_000);
  const { id } = await daemon.judge("a.n", `1 ${content}`);
  const pages = async (name, given, part) => {
    const parts = [];
    for (let cursor; cursor !== null; ) {
      const page = await use(name, { ...given, cursor });
      parts.push(page[part]);
      cursor = page.next;
    }
    return parts;
  };
  assert.equal((await pages("list_attempts", { campaign: 1, limit: 1000 }, "items")).flat().length, 101);
  assert.ok((await pages("get_diff", { attempt: id, bytes: 1e6 }, "text")).join("").includes(content));
  assert.match((await use("get_attempt", { attempt: 1 })).hypothesis, /cut to fit/);
  assert.match((await use("get_brief", { campaign: 1 })).text, /How to work/);
  assert.ok((await use("describe_operations")).operations.some((each) => each.name === "export_csv"));
  const { url } = await use("call_operation", { name: "export_csv", arguments: { campaign: 1 } });
  assert.match(await (await fetch(url)).text(), /^id,title,/);
});

test("over stdio, bad lines, a cancelled call and a missing daemon each leave it serving", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  await daemon.ok("pause_campaign");
  await daemon.submit("a.n", 1);
  const line = (message) => JSON.stringify({ jsonrpc: "2.0", ...message }) + "\r\n";
  const wait = line({ id: 1, method: "tools/call", params: { name: "wait_for_verdict", arguments: { attempt: 1 } } });
  const ping = line({ id: 2, method: "ping" });
  const answers = async (input) => (await daemon.cli("mcp", { input })).out.trim().split("\n").map((each) => JSON.parse(each));
  const got = await answers(`junk\n[]\n${"x".repeat(13 << 20)}\n${wait}${line({ method: "notifications/cancelled", params: { requestId: 1 } })}${ping}`);
  assert.deepEqual(got.map((each) => each.error?.code ?? each.id), [-32700, -32600, -32600, 2]);
  await daemon.stop();
  assert.match((await answers(ping))[0].error.message, /no answer from the daemon/);
});

// The other scenarios need prompts, resources, sessions or the suite's own fixture tools, which we do not offer.
const scenarios = {
  "2025-06-18": ["server-initialize", "ping", "tools-list"],
  "2025-11-25": ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"],
  [stateless]: ["server-stateless", "tools-list", "dns-rebinding-protection", "http-header-validation", "caching"],
};

test("the official conformance suite passes for what we offer", { skip }, async (t) => {
  const daemon = await Daemon.withCampaign(t);
  // The suite cannot send a token, so this adds one and changes nothing else.
  const proxy = http.createServer((request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${daemon.token}` };
    request.pipe(http.request(daemon.url + request.url, { method: request.method, headers }, (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers))));
  });
  await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  t.after(() => proxy.close());
  const suite = ["--import", `${here}/node22.js`, `${here}/node_modules/@modelcontextprotocol/conformance/dist/index.js`, "server"];
  const statuses = {};
  for (const [version, names] of Object.entries(scenarios)) {
    for (const name of names) {
      const out = `${daemon.folder}/${version}-${name}`;
      const words = ["--url", `http://127.0.0.1:${proxy.address().port}/mcp`, "--spec-version", version, "--scenario", name, "-o", out];
      const result = await run(process.execPath, [...suite, ...words], { cwd: daemon.folder });
      assert.ok(fs.existsSync(out), result.out + result.err);
      const checks = JSON.parse(fs.readFileSync(`${out}/${fs.readdirSync(out)[0]}/checks.json`));
      assert.ok(checks.some((check) => check.status === "SUCCESS"), name);
      for (const check of checks) {
        const needsFixture = check.details?.untestable && /diagnostic tool 'test_/.test(check.errorMessage);
        const notOffered = /-32601: there is no method '(prompts|resources)\//.test(check.errorMessage);
        const status = needsFixture ? "needs a fixture tool" : notOffered ? "needs prompts or resources" : check.status;
        statuses[status] = (statuses[status] ?? 0) + 1;
        assert.ok(!["FAILURE", "WARNING"].includes(status), `${version} ${name} ${check.id}: ${check.errorMessage}`);
      }
    }
  }
  t.diagnostic(JSON.stringify(statuses));
});
