// Runs V8's CPU profiler from Node's start to its exit, and then appends the stacks to a file.

const startMs = process.cpuUsage().user / 1000;
const fs = require("node:fs");
const { Session } = require("node:inspector");
const { fileURLToPath } = require("node:url");

const FILE = "/thermite/profile/data/node";
const INTERVAL_MS = 0.5;

/** @param {import("node:inspector").Profiler.Profile} profile */
function linesOf({ nodes }) {
  const parents = new Map(nodes.flatMap((node) => (node.children ?? []).map((child) => [child, node])));
  /** @type {(node: import("node:inspector").Profiler.ProfileNode, line?: number) => string} */
  const frameOf = ({ callFrame: { functionName, url, lineNumber } }, line = lineNumber + 1) =>
    [functionName || "(anonymous)", url.startsWith("file:") ? fileURLToPath(url) : url, line].join("\x1f");
  return nodes.flatMap((node) => {
    if (!node.hitCount || node.callFrame.functionName === "(idle)") return [];
    const callers = [];
    for (let caller = parents.get(node.id); caller && parents.has(caller.id); caller = parents.get(caller.id)) callers.push(frameOf(caller));
    if ([frameOf(node), ...callers].some((frame) => frame.includes(__filename))) return [];
    const places = node.positionTicks ?? [{ line: undefined, ticks: node.hitCount }];
    return places.map(({ line, ticks }) => `${[ticks * INTERVAL_MS, frameOf(node, line), ...callers].join("\t")}\n`);
  });
}

fs.appendFileSync(FILE, `${startMs}\t(starting Node)\n`);
// V8 gives an inlined function's time to its caller. So only the smallest are inlined, whose calls would cost more than they do.
require("node:v8").setFlagsFromString("--max-inlined-bytecode-size=30");
if (parseInt(process.versions.node) >= 22) require("node:v8").setFlagsFromString("--max-maglev-inlined-bytecode-size=30");
const session = new Session();
session.connect();
session.post("Profiler.enable");
session.post("Profiler.setSamplingInterval", { interval: 1000 * INTERVAL_MS });
session.post("Profiler.start");
process.on("exit", () => session.post("Profiler.stop", (error, answer) => error || fs.appendFileSync(FILE, linesOf(answer.profile).join(""))));
