// What agents can see of a program: its profile, its inputs and a quick measurement.

import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import { test } from "node:test";
import { ended, tool, transcriptOf } from "./model.js";
import { Daemon, adding, run, until } from "./support.js";

// In each, `planted` does about three quarters of the work, on the line that is marked. `decoy` is called far more often.
// Python's has no loop or call, at which the interpreter would handle a signal.
const programs = {
  C: {
    needs: "cc", build: "cc -O2 -static -s -pthread src/main.c -o app", run: "./app", file: "main.c",
    text: `#include <pthread.h>
#include <stdio.h>
static unsigned decoy(unsigned x) { return x * x + (x >> 3); }
static unsigned planted(unsigned x) {
  for (int i = 0; i < 300; ++i) x = x * x + (x >> 3); // hot
  return x;
}
static void* work(void* x) {
  for (int i = 0; i < 30000; ++i) {
    *(unsigned*)x = planted(*(unsigned*)x + i);
    for (int j = 0; j < 100; ++j) *(unsigned*)x = decoy(*(unsigned*)x);
  }
  return 0;
}
int main(void) {
  unsigned x = getchar();
  pthread_t thread;
  pthread_create(&thread, 0, work, &x);
  pthread_join(thread, 0);
  printf("%u\\n", x);
}`,
  },
  Rust: {
    needs: "rustc", build: "rustc -O -C strip=symbols src/main.rs -o app", run: "./app", file: "main.rs",
    text: `fn decoy(x: u32) -> u32 { x.wrapping_mul(x) ^ (x >> 3) }
fn planted(mut x: u32) -> u32 {
    for _ in 0..300 { x = x.wrapping_mul(x) ^ (x >> 3); } // hot
    x
}
fn main() {
    let mut x = std::env::args().count() as u32;
    for i in 0..100000 { x = planted(x ^ i); for _ in 0..100 { x = decoy(x); } }
    println!("{x}");
}`,
  },
  Python: {
    needs: "python3", run: "PYTHONPATH=src python3 -m main", file: "main.py",
    text: `import sys
def decoy(x):
    return x * x % 65521
def planted(x):
    return x + (-x in items)  # hot
items = list(range(4000))
x = ord(sys.stdin.read(1))
for i in range(1500):
    x = planted(x + i + 1)
    for j in range(100): x = decoy(x)
print(x)`,
  },
  JavaScript: {
    needs: "node", run: "node src/main.js", file: "main.js",
    text: `const decoy = (x) => Math.imul(x, x) + (x >> 3);
function planted(x) {
  for (let i = 0; i < 300; i++) x = (Math.imul(x, x) + (x >> 3)) | 0; // hot
  return x;
}
let x = require("fs").readFileSync(0)[0];
for (let i = 0; i < 400000; i++) {
  x = planted(x + i);
  for (let j = 0; j < 100; j++) x = decoy(x) | 0;
}
console.log(x);`,
  },
  Go: {
    needs: "go", build: "go build -trimpath -o app src/main.go", run: "./app", file: "main.go",
    text: `package main
import ("fmt"; "os")
func decoy(x uint32) uint32 { return x*x + x>>3 }
func planted(x uint32) uint32 {
  for i := 0; i < 300; i++ { x = x*x + x>>3 } // hot
  return x
}
func main() {
  var x uint32
  fmt.Scan(&x)
  for i := uint32(0); i < 100000; i++ {
    x = planted(x + i)
    for j := 0; j < 100; j++ { x = decoy(x) }
  }
  fmt.Println(x)
  os.Exit(0)
}`,
  },
  Java: {
    needs: "javac", build: "javac -d classes src/Main.java", run: "java -cp classes Main", file: "Main.java",
    text: `public class Main {
  static int decoy(int x) { return x * x + (x >> 3); }
  static int planted(int x) {
    for (int i = 0; i < 300; i++) x = x * x + (x >> 3); // hot
    return x;
  }
  public static void main(String[] words) throws Exception {
    int x = System.in.read();
    for (int i = 0; i < 500000; i++) {
      x = planted(x + i);
      for (int j = 0; j < 100; j++) x = decoy(x);
    }
    System.out.println(x);
  }
}`,
  },
};

const toolchains = { node: "node", go: "go", rustc: "rust" };

// The goal is the size of the output, which is exact, so that the judge's first look takes no time.
function writeKit(daemon, { build, run: command, needs }, measure = 'generate = "echo $THERMITE_SEED"') {
  return daemon.write("kit/kit.toml", `name = "planted"
[source]
repo = "project"
editable = ["src/**"]
${needs in toolchains ? `[toolchain]\nuse = ["${toolchains[needs]}"]` : ""}
${build ? `[build]\nrun = "${build}"` : ""}
[measure]
${measure}
run = "${command}"
score = "echo METRIC size=1"
layouts = false
budget = "1s"
[[metric]]
name = "size"
from = "score"
better = "lower"
role = "goal"
exact = true`);
}

async function campaignOn(t, program, prepare = (daemon) => writeKit(daemon, program)) {
  const daemon = new Daemon(t);
  daemon.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? `${os.homedir()}/.rustup`;
  await daemon.start();
  daemon.write(`kit/project/src/${program.file}`, program.text + "\n");
  prepare(daemon);
  await daemon.ok("create_campaign", { kit: daemon.kit });
  return daemon;
}

for (const [language, program] of Object.entries(programs)) {
  const isInstalled = (await run("sh", ["-c", `command -v ${program.needs}`])).status === 0;
  if (!isInstalled) console.log(`SKIPPED: ${program.needs} is not installed`);
  test(`a planted hot function in ${language} is first in the brief's profile, with its line`, { skip: !isInstalled }, async (t) => {
    const daemon = await campaignOn(t, program);
    await daemon.ok("add_lane", { command: "true" });
    await ended(daemon, 1, 240);
    const brief = await transcriptOf(daemon, 1);
    const [, share, first] = /# Where the time goes\n\nA measured run of the champion takes [^]*?\n- ([\d.]+)% (.*)/.exec(brief) ?? assert.fail(brief);
    assert.match(first, new RegExp(`^\`(\\w+(\\.|::))?planted\` in \`src/${program.file}\``), brief);
    assert.ok(share > 25 && share < 95, brief);
    assert.match(brief, /The hottest lines:\n\n- .* hot`/);
    assert.match(brief, /# Your sandbox\n\nIt has .*git.*no network/);
    assert.ok((await daemon.ok("get_brief")).text.includes(first));
  });
}

const echoing = { run: "python3 -S src/main.py", file: "main.py", text: "import sys\ntext = sys.stdin.read()\nsys.stderr.write('read ' + text)\nprint(len(text))" };
const failing = adding("main.py", "import sys; sys.exit(sys.stdin.read())").replace("src/main.py", "src/fail.py");
const useFailing = "--- a/src/main.py\n+++ b/src/main.py\n@@ -1 +1,2 @@\n+import fail\n import sys\n";

test("a client gets a fresh input, a measurement and a profile of its patch, and nothing is recorded", async (t) => {
  const daemon = await campaignOn(t, { ...programs.Python, text: programs.Python.text + "\nprint('debugging', file=sys.stderr)" });
  const agent = { token: await daemon.tokenFor("agent", 1) };
  const [one, other] = [await daemon.ok("sample_input", {}, agent), await daemon.ok("sample_input", {}, agent)];
  const bytes = await (await fetch(one.url)).text();
  assert.ok(/^\d+\n$/.test(bytes) && one.text.includes(bytes) && !other.text.includes(bytes), one.text);

  const patch = "--- a/src/main.py\n+++ b/src/main.py\n@@ -4,3 +4,3 @@\n def planted(x):\n-    return x + (-x in items)  # hot\n+    return x\n items = list(range(4000))\n";
  assert.equal((await daemon.ok("profile", { patch, seconds: 0 }, agent)).state, "waiting");
  const profiled = await daemon.ok("profile", { patch, seconds: 120 }, agent);
  assert.doesNotMatch(/- .*/.exec(profiled.text)[0], /planted/);
  assert.match(profiled.text, /`decoy`/);
  assert.match((await daemon.ok("measure", { patch }, agent)).text, /size: from 1 to 1[^]*debugging[^]*unofficial/);
  const failed = await daemon.ok("measure", { patch: failing + useFailing }, agent);
  assert.ok(failed.state === "failed" && /the candidate exited with status 1/.test(failed.text), failed.text);
  assert.match((await daemon.ok("measure", { patch: adding("../build.py", "1").replace("src/../", "") }, agent)).text, /not editable/);
  await daemon.refused(400, /patch/, "measure", { patch: "no diff" }, agent);
  assert.deepEqual(await daemon.all("list_attempts"), []);
  await daemon.ok("pause_campaign");
  await daemon.refused(409, /paused/, "measure", { patch }, agent);
});

for (const [name, measure] of [
  ["private cases", 'cases = "private/secret*"'],
  ["a generator that reads a private file", 'generate = "(cat $PRIVATE/secret; echo $THERMITE_SEED) | cat"'],
]) {
  test(`with ${name}, no tool of a client or of a lane shows them`, async (t) => {
    const daemon = await campaignOn(t, echoing, (made) => {
      made.write("kit/private/secret", "swordfish\n");
      writeKit(made, echoing, measure);
    });
    const agent = { token: await daemon.tokenFor("agent", 1) };
    const patch = failing + useFailing;
    const answers = [await daemon.ok("sample_input", {}, agent), await daemon.ok("profile", { patch }, agent), await daemon.ok("measure", { patch }, agent)];
    assert.deepEqual(answers.map(({ state, text }) => [state, /private/.test(text)]), Array(3).fill(["failed", true]));
    const passing = await daemon.ok("measure", { patch: adding("other.py", "") }, agent);
    assert.equal(passing.state, "done");
    await daemon.ok("add_lane", { command: `echo 'raise Exception(text)' >> src/main.py; ${["sample_input", "profile", "measure"].map((each) => tool(each, {})).join("; ")}; exit 1` });
    await ended(daemon, 1);
    const transcript = await transcriptOf(daemon, 1);
    assert.match(transcript, /may be private/);
    assert.doesNotMatch(JSON.stringify([answers, passing]) + transcript, /swordfish/);
  });
}

test("a lane gets a public case as a file, and each champion gets a profile that the owner can compare", async (t) => {
  const daemon = await campaignOn(t, programs.Python, (made) => {
    made.write("kit/cases/one", "open\n");
    made.write("kit/private/two", "swordfish\n");
    const file = writeKit(made, programs.Python, 'cases = "cases/*"\nonly_these_inputs = true');
    made.write("kit/kit.toml", fs.readFileSync(file, "utf8").replace("echo METRIC size=1", "echo METRIC size=$(wc -c < $THERMITE_OUTPUT)"));
  });
  const command = `[ $THERMITE_SESSION = 1 ] || exec sleep 600; ${tool("sample_input", {})}; echo "read: $(cat /thermite/inputs/1)"; sed -i 's/range(4000)/range(4)/; s/print(x)/print()/' src/main.py`;
  await daemon.ok("add_lane", { command });
  assert.equal((await daemon.wait((await ended(daemon, 1)).attempt)).verdict, "promoted");
  assert.match(await transcriptOf(daemon, 1), /read: open/);
  const { win, before, profile } = await until("the new champion's profile", async () => {
    const profiles = await daemon.ok("get_profile");
    return profiles.profile && profiles;
  });
  const shareIn = ({ parts: [{ functions }] }) => functions.find((each) => each.name === "planted")?.self ?? 0;
  assert.ok(win === 1 && shareIn(before) > 2 * shareIn(profile), `${shareIn(before)} ${shareIn(profile)}`);
});
