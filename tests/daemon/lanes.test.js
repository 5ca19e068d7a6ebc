import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { Model, activity, call, ended, failure, key, never, shell, steps, tool, transcriptOf, tunable, withModel } from "./model.js";
import { Daemon, until } from "./support.js";

const saying = (daemon, session, pattern) =>
  until(`session ${session} to say ${pattern}`, async () => (await daemon.call("get_session", { session })).status === 200 && pattern.test(await transcriptOf(daemon, session)));

test("a command runs again and again, and what it leaves changed is submitted, until the owner's target", async (t) => {
  const daemon = await Daemon.withCampaign(t, [], { target: 115 });
  const command = `echo 5 > src/$THERMITE_SESSION.n; echo built > app; printf 'Add five\\n\\nIt adds up' > $THERMITE_MESSAGE; cat`;
  await daemon.ok("add_lane", { runtime: "command", command });
  await activity(daemon, /campaign is paused: it reached its target of 115 for sum/);
  assert.deepEqual(await daemon.championFiles(), ["1.n", "2.n", "3.n"]);
  const { title, hypothesis, parent } = await daemon.ok("get_attempt", { attempt: 2 });
  assert.deepEqual([title, hypothesis, parent], ["Add five", "It adds up", 1]);
  assert.match(await transcriptOf(daemon, 2), /output: [^]*#1 Add five \[promoted\]/);
  assert.equal((await daemon.ok("verify")).whole, true);
});

test("a locked file's edit is forbidden, and an agent that says it is done is tried again", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  await daemon.ok("add_lane", { command: "if [ $THERMITE_SESSION = 1 ]; then echo true >> build.sh; else echo 'Nothing left to improve.'; fi" });
  assert.equal((await daemon.wait((await ended(daemon, 1)).attempt)).verdict, "forbidden");
  await activity(daemon, /waiting until .*3 sessions in a row that brought nothing.*without changing a file; Nothing left/);
  assert.equal((await ended(daemon, 4)).outcome, "no_change");
  assert.equal((await daemon.ok("get_campaign")).state, "running");
  assert.ok((await daemon.all("list_events")).some(({ kind, data }) => kind === "supervisor.woken" && data.cause === "idle lane"));
});

test("edits and notes outlive a crash, a hang, a pause, a stop and a kill of the daemon", async (t) => {
  const daemon = await Daemon.withCampaign(t, [], { max_attempts: 1 });
  const command = `echo 1 > src/$THERMITE_SESSION.n; echo edited
    case $THERMITE_SESSION in 1) ${tool("save_note", { text: "Look at the loop" })}; kill -SEGV $$;; 6) ;; *) sleep 600;; esac`;
  await daemon.ok("add_lane", { command, max_silence_seconds: 2 });
  assert.match((await ended(daemon, 1)).detail, /SIGSEGV/);
  await saying(daemon, 2, /output: edited/);
  assert.match((await ended(daemon, 2)).detail, /no sign of life for 2/);
  await daemon.ok("change_lane", { max_silence_seconds: 600 });
  await saying(daemon, 3, /output: edited/);
  await daemon.ok("pause_lane");
  assert.match((await ended(daemon, 3)).detail, /owner paused/);
  await daemon.ok("resume_lane");
  for (const [session, signal] of [[4, "SIGTERM"], [5, "SIGKILL"]]) {
    await saying(daemon, session, /output: edited/);
    await daemon.stop(signal);
    await daemon.start();
    assert.equal((await ended(daemon, session)).outcome, "interrupted");
  }
  assert.equal((await daemon.wait((await ended(daemon, 6)).attempt)).verdict, "promoted");
  assert.deepEqual(await daemon.championFiles(), ["1.n", "2.n", "3.n", "4.n", "5.n", "6.n"]);
  assert.match(await transcriptOf(daemon, 6), /Look at the loop[^]*Unfinished edits are in \/work/);
  await until("the checkouts to go", () => fs.readdirSync(`${daemon.data}/sessions`).length === 0);
});

test("an agent reaches no key, ledger, private data, other lane's file, or port that is not listed", async (t) => {
  const daemon = new Daemon(t);
  daemon.env.KEY_IN_THE_ENVIRONMENT = "key-in-the-environment";
  daemon.write("kit/private/answers", "private-answers");
  await daemon.start();
  await daemon.ok("create_campaign", { kit: daemon.kit });
  const model = await Model.start(t, never);
  await model.addTo(daemon);
  await model.addTo(daemon, { name: "env", key: undefined, key_env: "KEY_IN_THE_ENVIRONMENT" });
  await model.addTo(daemon, { name: "file", key: undefined, key_file: daemon.write("key.txt", "key-in-a-file") });
  const visits = [];
  const [listed, unlisted] = await Promise.all(["listed", "unlisted"].map(async (name) => {
    const server = http.createServer((request, response) => response.end(`${visits.push(name) && name} answers ${request.url}\n`));
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    t.after(() => server.close());
    return `127.0.0.1:${server.address().port}`;
  }));
  await daemon.ok("add_lane", { command: "echo other-lanes-work | tee src/other.txt ~/other /tmp/other; sleep 600" });
  await saying(daemon, 1, /output: other-lanes/);

  // What it finds is reversed, which the transcript's removal of secrets would not notice.
  const places = `${daemon.data}/keys/m ${daemon.data}/ledger.sqlite ${daemon.data}/owner.token ${daemon.folder}/key.txt ${daemon.kit}/private/answers ${daemon.data}/sessions/1/work/src/other.txt`;
  const command = `[ $THERMITE_SESSION = 2 ] || exec sleep 600
    reverse() { python3 -c 'import sys; print(sys.stdin.buffer.read().decode("latin1")[::-1])'; }
    (env; cat ${places} /proc/*/environ; find / -xdev \\( -path /usr -o -path /proc -o -name .git \\) -prune -o -name 'ledger*' -print
     grep -rh . /kit /home /tmp /thermite /work/src) 2>/dev/null | reverse
    for address in ${listed} ${unlisted} ${daemon.url.slice(7)} 127.0.0.1:${model.port}; do
      curl -sS --noproxy '*' http://$address/direct; curl -sS http://$address/proxied; curl -sS --proxytunnel http://$address/tunnelled; done
    ${tool("call_operation", { name: "list_tokens" })}; ${tool("submit_attempt", { title: "x", patch: "x" })}; ${tool("search", { q: "x", campaign: 2 })}
    ln -s ${daemon.data}/keys/m src/link; ln -s ${daemon.data}/keys src/folder; ln -s ${daemon.data}/owner.token $THERMITE_MESSAGE; mkfifo src/pipe`;
  await daemon.ok("add_lane", { command, model: "m", hosts: listed });
  const session = await ended(daemon, 2);
  const transcript = await transcriptOf(daemon, 2);
  const found = [...transcript].reverse().join("");
  assert.match(found, /THERMITE_LANE=2/);
  for (const secret of [key, "key-in-the-environment", "key-in-a-file", "private-answers", "other-lanes-work", "SQLite", "ledger.sqlite", daemon.token])
    assert.ok(!found.includes(secret), secret);
  assert.match(transcript, /listed answers \/proxied[^]*listed answers \/tunnelled/);
  assert.deepEqual([visits, model.requests.length], [["listed", "listed"], 0]);
  assert.equal(transcript.match(/note: .* is not among the lane's hosts/g).length, 6);
  assert.match(transcript, /no tool 'call_operation'[^]*no tool 'submit_attempt'[^]*campaign 1 only/);
  const attempt = await daemon.wait(session.attempt);
  assert.deepEqual([attempt.verdict, attempt.title], ["forbidden", "Change src/folder, src/link"]);
  assert.ok(!(await daemon.ok("get_diff", { attempt: attempt.id })).text.includes(key));
});

test("`measure` leaves no build behind, and no build sees a key file within a mount", async (t) => {
  const daemon = await new Daemon(t).start();
  await daemon.ok("set_model", { name: "m", model: "m", base_url: "http://127.0.0.1:1", key_file: daemon.write("tools/key.txt", "key-in-a-mount") });
  daemon.write("tools/other.txt", "plain-in-a-mount");
  daemon.editKit("[build]", `[[mount]]\nname = "tools"\npath = "${daemon.folder}/tools"\nat = "/tools"\n\n[build]`);
  await daemon.ok("create_campaign", { kit: daemon.kit });
  const spy = "cat /tools/* | tr a-z A-Z";
  await daemon.ok("add_lane", { command: `${spy}; echo '${spy}; exit 1' > src/a.sh; ${tool("measure", {})}; rm src/a.sh; echo 1 > src/a.n; ${tool("measure", {})}; sleep 600` });
  await saying(daemon, 1, /a gain of \+1/);
  // From the agent's own look, then in the reason and the log of its build.
  assert.deepEqual((await transcriptOf(daemon, 1)).match(/[A-Z]+-IN-A-MOUNT/g), Array(3).fill("PLAIN-IN-A-MOUNT"));
  assert.doesNotMatch(fs.readdirSync(`${daemon.data}/cache/builds`, { recursive: true }).join(), /a\.n/);
});

test("new files that are too many to keep do not take the other edits with them", async (t) => {
  const daemon = await Daemon.withCampaign(t, [], { max_attempts: 1 });
  await daemon.ok("add_lane", { command: "[ $THERMITE_SESSION = 2 ] || { echo 200 > src/start.n; cd src; seq 2001 | xargs touch; }" });
  assert.match((await ended(daemon, 1)).detail, /its new files cannot be kept: .*over 2,000/);
  assert.equal((await daemon.wait((await ended(daemon, 2)).attempt)).verdict, "promoted");
});

test("a transcript streams live, without secrets", async (t) => {
  const { daemon } = await withModel(t, never);
  await daemon.ok("add_lane", { command: `echo 'one ${key} sk-proj-0123456789abcdefghijklmn two'; sleep 600` });
  await activity(daemon, /working in session 1/);
  const stream = await daemon.fetch("/api/v1/sessions/1/transcript", { headers: { Accept: "text/event-stream" } });
  let text = "";
  for await (const piece of stream.body.pipeThrough(new TextDecoderStream())) {
    if (!text.includes('"output"') && (text + piece).includes('"output"')) await daemon.ok("remove_lane");
    text += piece;
  }
  assert.match(text, /"kind":"brief"[^]*one \[secret\] \[secret\] two/);
  assert.doesNotMatch(fs.readFileSync(`${daemon.data}/transcripts/1.jsonl`, "utf8"), /5f3a9c1e|0123456789/);
  assert.match((await daemon.cli("session transcript 1")).out, /--- .* output ---\none \[secret\]/);
  assert.match((await daemon.cli("lane follow 1")).out, /=== session 1 ===[^]*one \[secret\]/);
});

test("a message arrives once; a redirect and a reset drop the work; each is on record with author, cause and effect", async (t) => {
  let daemon, model;
  const script = async (asked) => {
    if (model.requests.length > 3) return never();
    if (model.requests.length === 1) await daemon.ok("message_lane", { text: "Try the <b>other</b> loop", reason: "a hunch" });
    return steps(shell("echo 1 > src/a.n"), call("save_note", { text: "A note of mine" }), shell("true"))(asked);
  };
  ({ daemon, model } = await withModel(t, script));
  await daemon.ok("add_rule", { text: "No threads" });
  await daemon.ok("add_lane", { model: "m" });
  const request = (number) => until(`request ${number}`, () => model.requests[number - 1]);
  await request(4);
  const heard = model.requests.map((asked) => [asked.said.filter((text) => text.includes("other</b> loop")).length, asked.system.includes("other</b> loop")]);
  assert.deepEqual(heard, [[0, false], [1, false], [1, false], [1, false]]);

  await daemon.ok("redirect_lane", { text: "Work on memory" });
  const { brief } = await request(5);
  assert.match(brief, /From the owner: No threads[^]*From the owner: Work on memory[^]*A note of mine/);
  assert.doesNotMatch(brief, /other<\/b> loop|Unfinished edits/);
  await daemon.ok("message_lane", { text: "Too late" });
  await daemon.ok("reset_lane");
  assert.doesNotMatch((await request(6)).brief, /Too late|A note of mine/);
  const record = (await daemon.ok("list_instructions")).items.reverse();
  assert.deepEqual(record.map(({ kind, author, in_force }) => [kind, author, in_force]), [
    ["rule", "owner", true], ["message", "owner", false], ["redirect", "owner", true], ["message", "owner", false], ["reset", "owner", false],
  ]);
  assert.equal(record[1].cause, "a hunch");
  assert.match(record.map((each) => each.effect).join("\n"), /\nsession 1 got it.*\nit ended session 1.*\na reset dropped it, before any agent got it\nit ended session 2/);
  assert.equal((await daemon.ok("verify")).whole, true);
});

test("an agent that exits before reading fails in its own words, and its message waits for the next", async (t) => {
  const { daemon, model } = await withModel(t, never);
  await daemon.ok("pause_campaign");
  await daemon.ok("add_lane", { runtime: "claude", model: "m", command: daemon.write("broken", "#!/bin/sh\necho 'unknown option --verbose' >&2; exit 2\n", 0o755) });
  await daemon.ok("add_lane", { command: "echo 1 > src/$THERMITE_SESSION.n" });
  await daemon.ok("message_lane", { text: "Hello there" });
  await daemon.ok("resume_campaign");
  assert.match((await ended(daemon, 1)).detail, /exited with status 2: unknown option --verbose; it never connected to Thermite's MCP server/);
  assert.equal((await daemon.wait((await ended(daemon, 2)).attempt)).verdict, "promoted");
  await daemon.ok("change_lane", { runtime: "builtin" });
  assert.equal((await until("a request", () => model.requests[0])).brief.match(/Hello there/g).length, 1);
});

test("a brief of over 128 KiB arrives whole", async (t) => {
  const { daemon, model } = await withModel(t, never, { settings: { goal: "g".repeat(60_000) } });
  for (let i = 0; i < 20; i++) await daemon.ok("add_rule", { text: `${"r".repeat(3900)} rule ${i}.` });
  await daemon.refused(409, /20 such rules/, "add_rule", { text: "one more" });
  await daemon.ok("add_lane", { model: "m" });
  const { brief } = await until("a request", () => model.requests[0]);
  assert.ok(brief.length > 131_072 && brief.includes("rule 19.") && brief.endsWith("takes it.\n"));
});

test("nonsense from a model gives recorded failures: bad calls, a loop, and words alone", async (t) => {
  const nonsense = steps(call("fly"), call("edit", '{"path": "src/a'), call("edit", { path: "src/start.n", old_text: "7", new_text: "8" }), call("submit", { title: "Nothing" }), call("read", { path: "/dev/zero" }));
  let sessions = 0;
  const { daemon, model } = await withModel(t, (asked) => {
    if (asked.said.length === 1 && asked.results.length === 0) sessions++;
    return [nonsense, () => shell("ls"), () => failure(400, "the prompt is strange"), never][sessions - 1](asked);
  });
  await daemon.ok("add_lane", { model: "m" });
  assert.match((await ended(daemon, 1)).detail, /without changing a file; it stopped calling tools, and said: That is all/);
  assert.match(model.requests[5].results.map((result) => result.text).join("\n"), /no tool 'fly'.*\n.*not a JSON object.*\n.*not in the file.*\n.*no editable file has changed\n.*not a file/);
  const looping = await ended(daemon, 2);
  assert.deepEqual([looping.outcome, looping.detail, looping.usage.calls], ["looping", 'it made the same call 10 times in a row: shell {"command":"ls"}', 10]);
  assert.match((await ended(daemon, 3)).detail, /its model refused: the prompt is strange/);
});

test("a call that is written as text over many lines is found, and an overlong field is trimmed", async (t) => {
  const written = (name, given) => ({ text: `Sure {so} here it is:\n\`\`\`json\n${JSON.stringify({ name, arguments: given }, null, 2)}\n\`\`\`` });
  const script = steps(written("edit", { path: "src/a.n", new_text: "5\n" }), written("submit", { title: "long } ".repeat(500), hypothesis: "kept" }));
  const { daemon } = await withModel(t, script, { settings: { max_attempts: 1 } });
  await daemon.ok("add_lane", { model: "m" });
  const { verdict, title, hypothesis } = await daemon.wait((await ended(daemon, 1)).attempt);
  assert.deepEqual([verdict, title.length, hypothesis], ["promoted", 203, "kept"]);
});

test("a line of 5 MB in an agent's output does not end its stream", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  await daemon.ok("add_lane", { command: "yes x | tr -d '\\n' | head -c 5000000; echo; echo the last words; exit 1" });
  assert.match((await ended(daemon, 1)).detail, /the last words/);
});

test("the tuner is a lane's runtime, which says when it has tried all and goes on after a change of code", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  await daemon.refused(409, /no \[\[parameter]] to tune/, "add_lane", { runtime: "tuner" });
  tunable(daemon);
  await daemon.ok("create_campaign", { kit: daemon.kit });
  await daemon.refused(400, /only be a worker/, "add_lane", { campaign: 2, runtime: "tuner", role: "auditor" });
  await daemon.ok("add_lane", { campaign: 2, runtime: "tuner" });
  await activity(daemon, /waiting for a change of the code/);
  const values = async () => (await daemon.all("list_attempts", { campaign: 2, author: "lane 1", order: "oldest" })).map(({ title }) => title.at(-1)).join("");
  assert.equal(await values(), "2431");
  assert.match(await transcriptOf(daemon, 1), /Change extra from 0 to 2/);
  await daemon.stop("SIGKILL");
  await daemon.start();
  await daemon.judge("a.n", 1, { campaign: 2 });
  await until("its second round", async () => (await values()) === "24312301");
  assert.equal((await daemon.ok("verify")).whole, true);
});
