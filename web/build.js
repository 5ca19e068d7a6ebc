// node build.js FOLDER: writes the files that cmake/dashboard.cmake embeds.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const MOST_GZIPPED_BYTES = 200_000;
const out = process.argv[2];
if (!out) throw new Error("usage: node build.js FOLDER");

const { outputFiles, metafile } = await build({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/styles/index.css", out: "app" },
  ],
  outdir: out,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["es2022", "chrome123", "firefox120", "safari17.5"],
  legalComments: "none",
  metafile: true,
  write: false,
});

// Their licences ask that these travel with the code.
function notices() {
  const folders = new Set(
    Object.keys(metafile.inputs).flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
  );
  const texts = [...folders].sort().map((folder) => {
    const file = fs.readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    return `${path.basename(folder)}\n\n${fs.readFileSync(path.join(folder, file), "utf8")}`;
  });
  return `/*\n${texts.join("\n\n").replaceAll("*/", "* /")}*/\n`;
}

const assets = new Map(outputFiles.map((file) => [path.basename(file.path), file.text]));
assets.set("app.js", assets.get("app.js") + notices());
assets.set("icon.svg", fs.readFileSync("src/icon.svg", "utf8"));

fs.mkdirSync(out, { recursive: true });
let page = fs.readFileSync("src/index.html", "utf8");
let gzippedBytes = 0;
for (const [name, text] of assets) {
  const gzipped = gzipSync(text, { level: 9 });
  gzippedBytes += gzipped.length;
  fs.writeFileSync(path.join(out, name), text);
  fs.writeFileSync(path.join(out, `${name}.gz`), gzipped);
  page = page.replace(`/assets/${name}`, `$&?${createHash("sha256").update(text).digest("hex").slice(0, 12)}`);
}
if (gzippedBytes > MOST_GZIPPED_BYTES)
  throw new Error(`the bundle has ${gzippedBytes} bytes gzipped, and may have ${MOST_GZIPPED_BYTES}`);
fs.writeFileSync(path.join(out, "index.html"), page);
