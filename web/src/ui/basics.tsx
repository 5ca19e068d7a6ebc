import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";
import * as format from "../format";
import type { Tone } from "../outcomes";
import { Store, useStore } from "../store";

export interface Children {
  children?: ComponentChildren;
}

export function Card(
  props: Children & { title: string; about?: ComponentChildren; actions?: ComponentChildren; tone?: Tone },
): VNode {
  const id = useId();
  return (
    <section class="card" data-tone={props.tone} aria-labelledby={id}>
      <header>
        <div>
          <h2 id={id}>{props.title}</h2>
          {props.about && <p class="faint">{props.about}</p>}
        </div>
        {props.actions && <div class="row">{props.actions}</div>}
      </header>
      {props.children}
    </section>
  );
}

export function Badge({ tone = "plain", children }: Children & { tone?: Tone }): VNode {
  return (
    <span class="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function Notice({ tone, title, children }: Children & { tone: Tone; title?: string }): VNode {
  return (
    <div class="notice" data-tone={tone} role={tone === "broken" ? "alert" : "status"}>
      {title && <strong>{title}</strong>}
      <div>{children}</div>
    </div>
  );
}

export function Empty({ title, children }: Children & { title: string }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <div>{children}</div>
    </div>
  );
}

export function Tile({ label, value, children }: Children & { label: string; value: ComponentChildren }): VNode {
  return (
    <div class="tile">
      <span class="label">{label}</span>
      <strong>{value}</strong>
      <span class="faint">{children}</span>
    </div>
  );
}

/** Rows without a value are left out. */
export function Facts({ rows }: { rows: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(rows)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** The daemon's own sentences start in lower case, and put commands in backticks. */
export function Sentence({ text }: { text: string }): VNode {
  return (
    <>
      {format
        .capitalised(text)
        .split(/`([^`]+)`/)
        .map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}
    </>
  );
}

const now = new Store(Date.now());
setInterval(() => now.set(Date.now()), 30_000);

export function Ago({ time }: { time: string | number }): VNode {
  return (
    <time dateTime={new Date(time).toISOString()} title={format.moment(time)}>
      {format.ago(time, useStore(now))}
    </time>
  );
}

export function Choice(props: {
  label: string;
  value: string;
  options: [value: string, label: string][];
  onChange: (value: string) => void;
}): VNode {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.currentTarget.value)}
    >
      {props.options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}
