import type { RootContent } from "hast";
import bash from "highlight.js/lib/languages/bash";
import cpp from "highlight.js/lib/languages/cpp";
import go from "highlight.js/lib/languages/go";
import javascript from "highlight.js/lib/languages/javascript";
import python from "highlight.js/lib/languages/python";
import rust from "highlight.js/lib/languages/rust";
import { createLowlight } from "lowlight";
import type { ComponentChildren } from "preact";

// A grammar's time can grow with the square of a line's length.
const LONGEST_LINE = 300;

function makeHighlighter(): ReturnType<typeof createLowlight> {
  const made = createLowlight({ bash, cpp, go, javascript, python, rust });
  made.registerAlias({ cpp: ["c", "cu", "cuh", "inl"], javascript: ["ts", "tsx"] });
  return made;
}

// Made on first use, so that pages without a diff do not wait for it.
let lowlight: ReturnType<typeof createLowlight> | undefined;

function toElement(node: RootContent): ComponentChildren {
  if (node.type !== "element") return node.type === "text" ? node.value : null;
  return <span class={(node.properties.className as string[]).join(" ")}>{node.children.map(toElement)}</span>;
}

/** Builds elements and never markup, so that code stays text. */
export function highlight(line: string, file: string): ComponentChildren {
  lowlight ??= makeHighlighter();
  const extension = file.slice(file.lastIndexOf(".") + 1);
  if (line.length > LONGEST_LINE || !lowlight.registered(extension)) return line;
  return lowlight.highlight(extension, line).children.map(toElement);
}
