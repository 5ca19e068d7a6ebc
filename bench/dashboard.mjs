#!/usr/bin/env node
// bench/dashboard.mjs [ROUNDS]: opens the campaign page with 1,000 and 1,000,000 attempts, in turns, and prints
// the table of docs/figures.md. Needs Chromium, and 4 GB in /dev/shm. $LEDGERS names a folder that keeps them.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { DESKTOP, launchBrowser } from "../web/tests/support.js";

const SIZES = [1000, 1_000_000];
const rounds = Number(process.argv[2] ?? 11);
const root = fileURLToPath(new URL("..", import.meta.url));
const folder = process.env.LEDGERS ?? fs.mkdtempSync("/dev/shm/thermite-");
const daemons = [];

async function serve(browser, attempts) {
  const data = `${folder}/${attempts}`;
  execFileSync(`${root}build/bench/fill_ledger`, [data, `${root}kits/wordfreq`, String(attempts)]);
  const words = ["serve", "--data", data, "--listen", "127.0.0.1:0"];
  const daemon = spawn(`${root}build/thermited`, words, { stdio: ["ignore", "pipe", "ignore"] });
  daemons.push(daemon);
  const link = /http\S+/.exec(await once(daemon.stdout, "data"))[0];
  const page = await browser.newPage();
  await page.goto(link);
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  const storageState = await page.context().storageState();
  await page.close();
  return { attempts, baseURL: new URL(link).origin, storageState, visits: [] };
}

// Runs in the page. It is usable at the first frame after the chart is there and nothing is still loading.
function watchForUsable() {
  window.usable = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector(".plot canvas") || document.querySelector("[aria-busy=true]")) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    observer.observe(document, { childList: true, subtree: true });
  });
}

// With an empty cache. Bytes are counted until a second after the page is usable.
async function visit(browser, { baseURL, storageState }) {
  const page = await browser.newPage({ baseURL, storageState, viewport: DESKTOP });
  await page.addInitScript(watchForUsable);
  await page.goto("/campaigns/1");
  const milliseconds = await page.evaluate(() => window.usable);
  await page.waitForTimeout(1000);
  const bytes = await page.evaluate(() =>
    performance.getEntries().reduce((sum, each) => sum + (each.transferSize ?? 0), 0),
  );
  const drawn = Number(
    /([\d,]+) promotion/.exec(await page.locator(".plot").first().getAttribute("aria-label"))[1].replaceAll(",", ""),
  );
  const wins = Number(
    (await page.locator(".tile", { hasText: /^Wins/ }).locator("strong").innerText()).replaceAll(",", ""),
  );
  assert.equal(drawn, wins);
  await page.close();
  return { milliseconds, bytes, wins };
}

execFileSync("cmake", ["--build", `${root}build`, "--target", "thermited", "fill_ledger"]);
const browser = await launchBrowser();
try {
  const sites = [];
  for (const attempts of SIZES) sites.push(await serve(browser, attempts));
  for (let round = 0; round < rounds; round++) {
    for (const site of round % 2 ? [...sites].reverse() : sites) site.visits.push(await visit(browser, site));
  }
  const sorted = ({ visits }, name) => visits.map((each) => each[name]).sort((a, b) => a - b);
  const median = (site) => sorted(site, "milliseconds")[rounds >> 1];
  const row = (name, cell) => console.log(`| ${[name, ...sites.map(cell)].join(" | ")} |`);
  row("", ({ attempts }) => `${attempts.toLocaleString("en")} attempts`);
  row("---", () => "---");
  row("usable after, median", (site) => `${median(site).toFixed(0)} ms`);
  row("the same, as a ratio", (site) => (median(site) / median(sites[0])).toFixed(2));
  row("the slowest visit", (site) => `${sorted(site, "milliseconds").at(-1).toFixed(0)} ms`);
  row("transferred, at most", (site) => `${(sorted(site, "bytes").at(-1) / 1000).toFixed(0)} kB`);
  row("promotions, all of them drawn", ({ visits }) => visits[0].wins.toLocaleString("en"));
  const bundle = ["app.js.gz", "app.css.gz"].reduce(
    (sum, name) => sum + fs.statSync(`${root}build/web/${name}`).size,
    0,
  );
  console.log(`\nThe script and the styles have ${(bundle / 1000).toFixed(0)} kB gzipped.`);
} finally {
  await browser.close();
  await Promise.all(daemons.map((daemon) => daemon.kill() && once(daemon, "close")));
  if (!process.env.LEDGERS) fs.rmSync(folder, { recursive: true });
}
