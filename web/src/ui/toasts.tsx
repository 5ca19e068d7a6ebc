import type { VNode } from "preact";
import type { Tone } from "../outcomes";
import { Store, useStore } from "../store";
import { Sentence } from "./basics";

const toasts = new Store<{ text: string; tone: Tone }[]>([]);

export function toast(text: string, tone: Tone = "win"): void {
  const added = { text, tone };
  toasts.set([...toasts.value.slice(-2), added]);
  setTimeout(() => toasts.set(toasts.value.filter((each) => each !== added)), tone === "broken" ? 12_000 : 4000);
}

export function Toasts(): VNode {
  return (
    <div class="toasts" role="status">
      {useStore(toasts).map(({ text, tone }, i) => (
        <p key={i} class="notice" data-tone={tone}>
          <span>
            <Sentence text={text} />
          </span>
        </p>
      ))}
    </div>
  );
}
