// Lets the conformance suite load on Node 20. It imports fs.globSync, which its server tests never call.

import fs from "node:fs";
import { register } from "node:module";

const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const url = asModule('export * from "node:fs"; export { default } from "node:fs"; export const globSync = null;');

if (!fs.globSync) {
  register(
    asModule(`export const resolve = (name, context, next) =>
      name === "fs" && context.parentURL.includes("/conformance/") ? { url: ${JSON.stringify(url)}, shortCircuit: true } : next(name, context);`),
  );
}
