import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { activity, call, ended, Model, steps } from "./model.js";
import { Daemon, here, until } from "./support.js";

const shipped = path.join(here, "../../kits/research-question");
const examples = JSON.parse(fs.readFileSync(path.join(shipped, "examples/claims.json"))).map(({ verdict, ...claim }) => ({ verdict, claim }));

async function withQuestion(t, more = "") {
  const daemon = await new Daemon(t).start();
  fs.cpSync(shipped, path.join(daemon.folder, "research"), { recursive: true });
  fs.appendFileSync(path.join(daemon.folder, "research/kit.toml"), more);
  await daemon.ok("create_campaign", { kit: path.join(daemon.folder, "research") });
  return daemon;
}

async function site(t, answer) {
  const served = { hits: 0 };
  const server = http.createServer((request, response) => {
    served.hits++;
    answer(request, response);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => {
    server.closeAllConnections();
    server.close();
  });
  return Object.assign(served, { port: server.address().port, host: `127.0.0.1:${server.address().port}` });
}

// One page, on which a word is broken at the end of a line.
function pdf() {
  const text = "BT /F1 12 Tf 72 700 Td (The screen paid for it-) Tj 0 -14 Td (self in 4.5 years.) Tj ET";
  const objects = ["<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[3 0 R]/Count 1>>",
    "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
    `<</Length ${text.length}>>\nstream\n${text}\nendstream`];
  return `%PDF-1.4\n${objects.map((body, i) => `${i + 1} 0 obj\n${body}\nendobj\n`).join("")}trailer\n<</Root 1 0 R>>\n%%EOF\n`;
}

test("the shipped question is sound; its true quotes are kept, its altered one is not, and the report cites them", async (t) => {
  const daemon = await withQuestion(t);
  assert.equal((await daemon.cli(["kit", "check", shipped])).status, 0);
  const agent = { token: await daemon.tokenFor("agent", 1) };
  for (const { verdict, claim } of examples) assert.equal((await daemon.ok("submit_claim", claim, agent)).verdict, verdict, claim.quote);
  assert.match((await daemon.ok("get_attempt", { attempt: 2 })).reason, /the source has: .*23% less/);
  assert.equal((await daemon.ok("submit_claim", examples[0].claim)).verdict, "duplicate");
  assert.equal((await daemon.judge("a", 1)).verdict, "forbidden");
  await daemon.ok("raise_question", { title: "Is <b>mould</b> [worse](x)?" }, agent);

  const report = (await daemon.cli("research report 1")).out;
  assert.match(report, /## How much heating.*\n\n- Claim 1: .* \[1]\n\n {2}> "the screened bay used 23%/);
  assert.match(report, /## Contradictions.*\n\n- Claim 3: .*\n {2}- against: Claim 1[^]*## Open questions\n\n- How long .*\n- Is \\<b\\>mould/);
  assert.match(report, /## Sources\n\n1\. energy-log.html, from commit \w+, read .* SHA-256 \w{64}/);
  assert.doesNotMatch(report, /32%/);
  assert.deepEqual((await daemon.ok("search_knowledge", { q: "gas" })).items.map(({ attempt, basis }) => [attempt, basis]), [[1, "quoted"]]);
  assert.deepEqual(await daemon.ok("download_snapshot"), fs.readFileSync(path.join(shipped, "documents/energy-log.html")));

  await daemon.ok("withdraw_attempt", { attempt: 4, reason: "the notes are of another year" });
  assert.match((await daemon.ok("export_report")).toString(), /## Open questions\n\n- What does the screen do/);
  for (const source of ["../kit.toml", "/kit/kit.toml", `${daemon.data}/owner.token`, "nothing.txt"]) await daemon.refused(400, /no file of the project/, "read_source", { source });
  assert.equal((await daemon.ok("verify")).whole, true);
});

test("the daemon snapshots pages and PDFs, and reaches no private address that the owner has not listed", async (t) => {
  const unlisted = await site(t, (request, response) => response.end("a secret"));
  let figure = 18;
  const listed = await site(t, ({ url }, response) => {
    const to = { "/moved": "page", "/loop": "/loop", "/inside": `http://${unlisted.host}/`, "/named": `http://localhost:${unlisted.port}/`, "/file": "file:///nothing" }[url];
    if (to) return response.writeHead(302, { Location: to }).end();
    if (url === "/page") return response.writeHead(200, { "Content-Type": "text/html" }).end(`<p>The bays were held at <i>${figure}</i> degrees.`);
    if (url === "/huge") return response.end(Buffer.alloc(33 << 20, "a"));
    url === "/paper" ? response.end(pdf()) : response.writeHead(404).end();
  });
  const at = (route) => ({ source: `http://${listed.host}${route}` });
  await (await withQuestion(t)).refused(400, /does not use the web/, "read_source", at("/page"));
  assert.equal(listed.hits, 0);

  const daemon = await withQuestion(t, `web = true\nprivate_hosts = ["${listed.host}"]\n`);
  const verdictOn = async (quote, route) => (await daemon.ok("submit_claim", { claim: quote, quote, ...at(route) })).verdict;
  assert.match((await daemon.ok("read_source", at("/moved"))).text, /^The bays were held at 18 degrees/);
  figure = 20;
  assert.deepEqual([await verdictOn("were held at 18 degrees", "/moved#part"), await verdictOn("were held at 20 degrees", "/moved")], ["finding", "incorrect"]);
  assert.match((await daemon.ok("read_source", { ...at("/moved"), refresh: true })).text, /20 degrees/);
  assert.deepEqual([await verdictOn("paid for itself in 4.5 years", "/paper"), await verdictOn("paid for itself in 4", "/paper")], ["finding", "incorrect"]);

  const others = [unlisted.host, `localhost:${unlisted.port}`, `2130706433:${unlisted.port}`, `[::ffff:127.0.0.1]:${unlisted.port}`];
  for (const given of [at("/inside"), at("/named"), ...others.map((host) => ({ source: `http://${host}/` }))])
    await daemon.refused(400, /private or link-local/, "read_source", given);
  await daemon.refused(400, /no user name or password/, "read_source", { source: `http://${listed.host}@${unlisted.host}/` });
  assert.equal(unlisted.hits, 0);
  for (const [route, problem] of Object.entries({ "/loop": /more than 5 times/, "/file": /not an http/, "/gone": /answered 404/, "/huge": /larger than 32/ }))
    await daemon.refused(400, problem, "read_source", at(route));
});

test("a public mount is a source, and a private one or a link out of one is not", async (t) => {
  const { folder } = new Daemon(t);
  fs.mkdirSync(`${folder}/library`);
  for (const file of ["library/paper.txt", "secret.txt"]) fs.writeFileSync(`${folder}/${file}`, "Some words.");
  fs.symlinkSync("../secret.txt", `${folder}/library/link.txt`);
  const daemon = await withQuestion(t, `[[mount]]\nname = "library"\npath = "${folder}/library"\n[[mount]]\nname = "secret"\npath = "${folder}/secret.txt"\nprivate = true\n`);
  assert.equal((await daemon.ok("read_source", { source: "/mnt/library/paper.txt" })).text, "Some words.");
  for (const source of ["/mnt/secret", "/mnt/library/link.txt", "/mnt/library/../secret"]) await daemon.refused(400, /no file/, "read_source", { source });
});

test("a lane finds claims, and a second model's view of them is shown as opinion", async (t) => {
  const daemon = await withQuestion(t);
  const stretched = { ...examples[0].claim, claim: "Screens always pay for themselves", question: 3 };
  const working = steps(call("read_source", { source: "/work/energy-log.html" }), call("submit_claim", examples[0].claim), call("submit_claim", stretched), call("finish"));
  const worker = await Model.start(t, (asked) => (/question 1: .*\(0 claims/.test(asked.brief) ? working(asked) : call("finish")));
  const reviewer = await Model.start(t, steps(
    call("review_claim", { claim: 1, support: "certainly", reason: "r" }),
    call("review_claim", { claim: 1, support: "supports", reason: "It gives the figure" }),
    call("review_claim", { claim: 2, support: "unsupported", reason: "It says nothing of cost", contradicts: 1 }),
  ));
  await worker.addTo(daemon);
  await reviewer.addTo(daemon, { name: "second" });
  await daemon.ok("add_lane", { model: "m" });
  assert.equal((await ended(daemon, 1)).outcome, "done");
  assert.match(worker.requests[1].last, /the screened bay used 23%/);
  assert.match((await until("an idle session", () => daemon.call("get_session", { session: 2 }).then(({ answer }) => answer.ended && answer))).detail, /added no claim/);
  await daemon.ok("pause_lane");

  await daemon.ok("add_lane", { model: "second", role: "auditor" });
  await until("the reviews", async () => (await daemon.ok("list_claims")).items.every(({ support }) => support));
  await activity(daemon, /waiting for a claim to review/, 2);
  assert.match(reviewer.requests[0].brief, /Claim 2: Screens always[^]*Around it: .*largest on clear nights/);
  assert.equal((await daemon.ok("get_attempt", { attempt: 2 })).verdict, "finding");
  const { text } = await daemon.ok("get_research_report");
  assert.match(text, /Opinion of second: supports\. It gives[^]*## Open questions[^]*How long[^]*finds unsupported\n\n- Claim 2/);
  assert.match((await daemon.ok("search_knowledge", { q: "always" })).items[0].detail, /^In a model's opinion, the quote does not support it/);
  assert.equal((await daemon.ok("verify")).whole, true);
});
