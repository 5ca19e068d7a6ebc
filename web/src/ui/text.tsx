import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import * as format from "../format";
import { Action } from "./actions";
import type { Children } from "./basics";

// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\u001b\[[0-9;?]*[A-Za-z]/g;

export const withoutColours = (text: string): string => text.replace(TERMINAL_CODES, "");

export function Output({ text }: { text: string }): VNode {
  return (
    <pre class="output" tabIndex={0}>
      {withoutColours(text)}
    </pre>
  );
}

/** Lays out only the start of a long text, until more is asked for. */
export function Clipped({
  text,
  at,
  show,
}: {
  text: string;
  at: number;
  show: (part: string) => ComponentChildren;
}): VNode {
  const [wanted, setLength] = useState(at);
  // A button would take more room than a short rest.
  const length = text.length < 1.5 * wanted ? text.length : wanted;
  return (
    <>
      {show(text.slice(0, length))}
      {length < text.length && (
        <button class="link" onClick={() => setLength(length + 50_000)}>
          Show more ({format.count(text.length - length)} characters left)
        </button>
      )}
    </>
  );
}

/** Its content exists only while it is open. */
export function Fold({
  summary,
  isOpen = false,
  children,
}: Children & { summary: ComponentChildren; isOpen?: boolean }): VNode {
  const [open, setOpen] = useState(isOpen);
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && <div class="stack">{children}</div>}
    </details>
  );
}

export function Copyable({ text }: { text: string }): VNode {
  return (
    <div class="copyable">
      <code>{text}</code>
      {/* Browsers offer the clipboard only over HTTPS and on localhost. A click on the text selects it anywhere. */}
      {isSecureContext && <Action label="Copy" done="Copied" run={() => navigator.clipboard.writeText(text)} />}
    </div>
  );
}
