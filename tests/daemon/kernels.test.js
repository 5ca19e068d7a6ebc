// `thermited infer`, `thermited kernel`, and the same as the daemon's jobs.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Daemon, run, thermited, until } from "./support.js";

async function tinyModel(daemon) {
  const file = `${daemon.folder}/tiny model.gguf`;
  assert.equal((await run(path.join(thermited, "../tests/kernels/write_tiny_model"), ["qwen35", file])).status, 0);
  return file;
}

const jobWhere = (daemon, { id }, condition) =>
  until(`kernel job ${id}`, async () => {
    const job = await daemon.ok("get_kernel_job", { job: id });
    return condition(job) && job;
  });
const finish = async (daemon, given) => jobWhere(daemon, await daemon.ok("queue_kernel_job", given), (job) => job.ended);
const childrenOf = (daemon) => run("pgrep", ["-f", `^/proc/${daemon.process.pid}/exe kernel`]).then(({ out }) => out.split("\n").filter(Boolean));

test("infer writes the same text with drafts, from a file and as a stream, and exits 2 for bad input", async (t) => {
  const daemon = new Daemon(t);
  const model = await tinyModel(daemon);
  const infer = (...words) => run(thermited, ["infer", "--tokens", "24", ...words]);
  const plain = JSON.parse((await infer("--model", model, "--prompt", "The judge", "--json")).out);
  assert.ok(plain.text.length > 10 && plain.prefill_tps > 0 && plain.decode_tps > 0, JSON.stringify(plain));
  daemon.write("prompt", "\ufeffThe judge");
  const drafted = JSON.parse((await infer("--model", model, "--prompt-file", `${daemon.folder}/prompt`, "--draft-model", model, "--json")).out);
  assert.deepEqual([drafted.text, drafted.accepted > 10], [plain.text, true]);
  const asciiOf = (text) => text.replace(/[^!-~]/g, "");
  assert.equal(asciiOf((await infer("--model", model, "--prompt", "The judge")).out), asciiOf(plain.text));

  daemon.write("cut.gguf", fs.readFileSync(model).subarray(0, 100_000));
  for (const [pattern, ...words] of [
    [/cut.gguf: it is cut short/, "--model", `${daemon.folder}/cut.gguf`], [/No such file/, "--model", "none.gguf"],
    [/no device "tpu"/, "--model", model, "--device", "tpu"], [/cuda:9/, "--model", model, "--device", "cuda:9"],
    [/temperature must be/, "--model", model, "--temperature", "-1"],
  ]) {
    const { status, out } = await infer(...words, "--prompt", "a", "--json");
    assert.equal(status, 2);
    assert.match(JSON.parse(out).error, pattern);
  }
  const compared = await run(thermited, ["kernel", "compare", "--model", model, "--original", model, "--text", `${daemon.folder}/prompt`, "--kv-cache", "q8", "--json"]);
  const { mean_kl: kl } = JSON.parse(compared.out);
  assert.ok(kl > 0 && kl < 0.01, compared.out);
});

test("fit reads only a header, a model drafts for itself on two devices, and saved logits stand in for the original", async (t) => {
  const daemon = new Daemon(t);
  const model = await tinyModel(daemon);
  const ask = async (...words) => {
    const { status, out } = await run(thermited, [...words, "--json"]);
    return { status, ...JSON.parse(out) };
  };
  const header = `${daemon.folder}/header.gguf`;
  await run(path.join(thermited, "../tests/kernels/write_tiny_model"), ["27b-header", header, "Q4_0"]);
  const fit = (memory, ...words) => ask("kernel", "fit", "--model", header, "--device-memory", memory, "--context", "32768", ...words);
  const [one, wide, two] = [await fit("16269MiB", "--kv-cache", "q8"), await fit("16269MiB"), await fit("12GiB,8GiB")];
  assert.deepEqual([one, wide, two].map(({ status, fits }) => [status, fits]), [[0, true], [1, false], [0, true]]);
  assert.ok(one.bytes > 15e9 && one.bytes < wide.bytes && two.devices[0].layers > two.devices[1].layers, JSON.stringify(two));
  assert.match((await fit("16269")).error, /takes sizes such as/);

  const infer = (...words) => ask("infer", "--model", model, "--prompt", "The judge", "--tokens", "24", "--temperature", "6", ...words);
  const drafted = await infer("--device", "cpu,cpu", "--threads", "1", "--drafts", "2");
  assert.deepEqual([drafted.text, drafted.accepted > 2], [(await infer("--device", "cpu")).text, true]);

  daemon.write("text", "The judge doesn't trust a claim. ".repeat(20));
  const original = ["--original", model, "--text", `${daemon.folder}/text`, "--context", "100"];
  const logits = `${daemon.folder}/logits`;
  assert.equal((await ask("kernel", "save-logits", ...original, "--device", "cpu", "--output", logits)).context, 100);
  const compare = (...words) => ask("kernel", "compare", "--model", model, "--kv-cache", "q8", ...words);
  const [saved, direct] = [await compare("--logits", logits), await compare(...original)];
  assert.ok(direct.mean_kl > 0 && Math.abs(saved.mean_kl / direct.mean_kl - 1) < 0.01, JSON.stringify([saved, direct]));
  assert.match((await compare()).error, /--original and --text, or --logits/);
  assert.match((await compare("--logits", model)).error, /did not write it/);
});

test("jobs check, time and generate, and their results outlive a restart", async (t) => {
  const daemon = await new Daemon(t).start();
  const model = await tinyModel(daemon);
  const { kernels, devices } = await daemon.ok("list_kernels");
  assert.equal(devices[0].id, "cpu");
  const checked = await finish(daemon, { kind: "check" });
  assert.deepEqual([checked.state, checked.checks.map(({ kernel }) => kernel)], ["done", kernels.map(({ name }) => name)]);
  assert.equal(checked.measured_on, devices[0].description);
  const [timing] = (await finish(daemon, { kind: "benchmark", model, tokens: 8 })).timings;
  assert.ok(timing.bytes_per_second > 0 && timing.bandwidth > 0);
  const prompt = "--help $(echo no) <b>";
  const { generated } = await finish(daemon, { kind: "generate", model, prompt, tokens: 9, drafts: 2 });
  assert.equal(generated, JSON.parse((await run(thermited, ["infer", "--model", model, `--prompt=${prompt}`, "--tokens", "9", "--device", "cpu", "--json"])).out).text);
  const failed = await finish(daemon, { kind: "generate", model: `${daemon.kit}/kit.toml`, prompt });
  assert.deepEqual([failed.state, /not a GGUF file/.test(failed.reason)], ["failed", true]);

  for (const [pattern, given] of [
    [/no device .cuda:7.; there is cpu/, { kind: "check", device: "cuda:7" }], [/no kernel's name/, { kind: "check", kernel: "fft" }],
    [/a model and a prompt/, { kind: "generate", model }], [/only for generating/, { kind: "check", prompt }],
    [/no file on the daemon's/, { kind: "benchmark", model: daemon.folder }], [/no file on the daemon's/, { kind: "benchmark", model: `/${"m".repeat(300)}` }], [/64 KiB/, { kind: "generate", model, prompt: "a".repeat(70_000) }],
  ]) await daemon.refused(400, pattern, "queue_kernel_job", given);
  await daemon.stop();
  await daemon.start();
  assert.deepEqual((await daemon.all("list_kernel_jobs", { limit: 3 })).at(-1), checked);
  assert.match((await daemon.cli(["kernel-job", "show", "1"])).out, /gemv\/Q4_0 +yes/);
  assert.equal((await daemon.ok("verify")).whole, true);
});

test("the judge waits for a job; one that crashes fails alone, a restart runs it again, and cancelling ends its process", async (t) => {
  const daemon = await Daemon.withCampaign(t);
  const child = () => until("its process", async () => (await childrenOf(daemon))[0]);
  const crashing = await daemon.ok("queue_kernel_job", { kind: "benchmark" });
  process.kill(Number(await child()), "SIGKILL");
  assert.match((await jobWhere(daemon, crashing, (job) => job.state === "failed")).reason, /ended without an answer/);

  const job = await daemon.ok("queue_kernel_job", { kind: "benchmark" });
  const first = await child();
  await daemon.stop("SIGKILL");
  await until("the orphan's end", () => !fs.existsSync(`/proc/${first}/exe`));
  await daemon.start();
  await child();
  const attempt = await daemon.submit("a.n", 5);
  assert.equal((await daemon.ok("wait_for_verdict", { attempt: attempt.id, seconds: 1 })).state, "queued");
  assert.equal((await daemon.ok("cancel_kernel_job", { job: job.id })).state, "cancelled");
  assert.equal((await daemon.wait(attempt)).verdict, "promoted");
  assert.deepEqual(await childrenOf(daemon), []);
  await daemon.refused(409, /cancelled already/, "cancel_kernel_job", { job: job.id });
});
