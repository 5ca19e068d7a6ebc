// What CPack makes, unpacked outside the checkout and used by someone who is not root.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { scratchFolder } from "./sshd.js";
import { here, run, thermited, until } from "./support.js";

const NOBODY = 65534;
const lacks = (program) => !process.env.PATH.split(":").some((folder) => fs.existsSync(`${folder}/${program}`)) && `there is no ${program}`;

async function ok(program, words, options) {
  const { status, out, err } = await run(program, words, options);
  assert.equal(status, 0, out + err);
  return out;
}

test("the packages", async (t) => {
  const folder = scratchFolder();
  t.after(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  await ok("cpack", ["--config", path.join(path.dirname(thermited), "CPackConfig.cmake"), "-B", `${folder}/made`]);
  const made = (ending) => fs.readdirSync(`${folder}/made`).filter((name) => name.endsWith(ending)).map((name) => `${folder}/made/${name}`)[0];
  const [prefix, home] = [`${folder}/a prefix`, `${folder}/a home`];
  for (const each of [prefix, home]) fs.mkdirSync(each);
  await ok("tar", ["-xf", made(".tar.gz"), "--strip-components=1", "-C", prefix]);
  const user = { cwd: home, env: { HOME: home, PATH: `${prefix}/bin:/usr/bin:/bin` }, ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) };
  if (user.uid) fs.chownSync(home, NOBODY, NOBODY);
  const installed = (...words) => run("thermited", words, user);

  await t.test("the .deb has the same files, and names what they need", { skip: lacks("dpkg-shlibdeps") }, async () => {
    await ok("dpkg-deb", ["--extract", made(".deb"), `${folder}/root`]);
    await ok("diff", ["-r", `${folder}/root/usr`, prefix]);
    assert.match(await ok("dpkg-deb", ["--field", made(".deb"), "Depends"]), /bubblewrap.*libgit2.*libgumbo.*libsqlite3/);
  });

  await t.test("the demo runs its campaigns, serves them, and empties only a demo's folder", async (t) => {
    fs.mkdirSync(`${home}/mine/notes`, { recursive: true });
    if (user.uid) fs.chownSync(`${home}/mine`, NOBODY, NOBODY);
    assert.match((await installed("demo", "--data", "mine")).err, /holds something else than a demo/);
    assert.deepEqual(fs.readdirSync(`${home}/mine`), ["notes"]);
    assert.match((await installed("demo", "--listen", "nowhere")).err, /expected HOST:PORT/);

    const demo = spawn("thermited", ["demo", "--tune", "1"], { ...user, env: { ...user.env, THERMITE_URL: "http://127.0.0.1:1", THERMITE_TOKEN: "x" } });
    const ended = once(demo, "close");
    t.after(() => (demo.kill("SIGKILL"), ended));
    let said = "";
    for (const stream of [demo.stdout, demo.stderr]) stream.on("data", (bytes) => (said += bytes));
    await until("its link", () => (assert.equal(demo.exitCode, null, said), /Dashboard: http/.test(said)), 500);
    for (const kit of ["wordfreq", "nbody"]) assert.match(said, new RegExp(`incorrect +${kit}[^]*promoted +${kit}`));
    await until("its agent", async () => /Trying: Lower a letter/.test((await installed("session", "transcript", "3", "--data", ".cache/thermite/demo")).out));
    assert.match((await installed("demo")).err, /another Thermite is using/);
    demo.kill("SIGINT");
    assert.deepEqual(await ended, [0, null], said);
    assert.equal((await installed("verify", "--data", ".cache/thermite/demo")).status, 0);
  });

  await t.test("the first campaign goes as its page says", async () => {
    const page = fs.readFileSync(`${prefix}/share/doc/thermite/docs/first-campaign.md`, "utf8");
    const blocks = [...page.matchAll(/```sh\n([^]*?)```/g)].map(([, block]) => block).join("");
    const script = `mkdir first && cd first\n${blocks.replace("thermited watch", "timeout 1 $&").replace("sleep 1", "until thermited status; do sleep 1; done")}kill %1; wait`;
    const { out, err } = await run("bash", ["-c", script], { ...user, env: { ...user.env, THERMITE_LISTEN: "127.0.0.1:0" } });
    assert.match(out, /\n3 +forbidden.*\n2 +incorrect.*\n1 +promoted/, out + err);
    assert.match(fs.readFileSync(`${home}/first/champion.patch`, "utf8"), /\+#define READ_BYTES 65536/);
  });

  await t.test("each example kit comes out of the binary as it is in the source", async () => {
    const names = (await ok("thermited", ["kit", "example"], user)).match(/^\S+/gm);
    assert.equal(names.length, 14);
    for (const name of names) {
      await ok("thermited", ["kit", "example", name], user);
      await ok("diff", ["-r", "--exclude=__pycache__", `${home}/${name}`, path.join(here, "../../kits", name)]);
    }
    assert.match((await installed("kit", "example", "drone")).err, /exists already/);
    assert.match((await installed("kit", "example", "../kits")).err, /no example kit '..\/kits' among circles, drone/);
  });

  await t.test("a worker is built with the harness's CMake package", async () => {
    await ok("cmake", ["-S", path.join(here, "installed-worker"), "-B", `${folder}/worker`, `-DCMAKE_PREFIX_PATH=${prefix}`]);
    await ok("cmake", ["--build", `${folder}/worker`]);
    assert.equal(await ok(`${folder}/worker/length`, [], { input: "5\nhello" }), "READY\n1\n5");
  });

  await t.test("the man page has every command, and no warning", { skip: lacks("man") }, async () => {
    const { out, err } = await run("man", ["--warnings", "-l", `${prefix}/share/man/man1/thermited.1.gz`], user);
    assert.equal(err, "");
    for (const command of (await ok(thermited, ["manual", "flags"])).match(/^[^:]+/gm)) assert.ok(out.includes(command), command);
  });

  await t.test("systemd accepts the unit", { skip: lacks("systemd-analyze") }, async () => {
    const { status, out, err } = await run("systemd-analyze", ["verify", "--man=no", `${prefix}/share/systemd/user/thermited.service`]);
    assert.ok(status === 0 && !(out + err).includes("thermited.service"), out + err);
  });

  const shells = {
    bash: ["-c", '. "$0/bash-completion/completions/thermited"; COMP_LINE=$1 COMP_POINT=${#1}; _thermited; echo "${COMPREPLY[@]}"'],
    fish: ["-c", 'source "$argv[1]/fish/vendor_completions.d/thermited.fish"; complete --do-complete $argv[2]'],
    zsh: ["-c", '_describe() { print -l -- $offers }; words=(${=1}); CURRENT=$#words; . "$0/zsh/site-functions/_thermited"'],
  };
  for (const [shell, words] of Object.entries(shells)) {
    await t.test(`${shell} completes commands and flags`, { skip: lacks(shell) }, async () => {
      for (const [line, offer] of [["thermited camp", /^campaign\b/], ["thermited campaign cr", /^create\b/], ["thermited judge --kit x --evi", /^--evidence\b/]])
        assert.match(await ok(shell, [...words, `${prefix}/share`, line], user), offer);
    });
  }
});
