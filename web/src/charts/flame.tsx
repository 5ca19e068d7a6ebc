import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { ProfileFunction, ProfilePart } from "../api/types";
import * as format from "../format";
import type { Tone } from "../outcomes";

const NARROWEST = 0.004;
/** Smaller changes of a share are within the noise of sampling. */
export const LEAST_CHANGE = 0.03;

interface Call {
  called?: ProfileFunction;
  /** The places of its callers and itself among the part's functions. */
  path: string;
  share: number;
  callees: Map<number, Call>;
}

interface Bar {
  call: Call;
  depth: number;
  left: number;
  width: number;
}

export const keyOf = ({ name, file }: ProfileFunction): string => `${name}\n${file}`;

function callsOf({ stacks, functions }: ProfilePart): Call {
  const root: Call = { path: "", share: 0, callees: new Map() };
  for (const stack of stacks) {
    let call = root;
    root.share += stack.share;
    for (const place of stack.functions) {
      const callee = call.callees.get(place) ?? {
        called: functions[place],
        path: `${call.path}${place}/`,
        share: 0,
        callees: new Map(),
      };
      call.callees.set(place, callee);
      callee.share += stack.share;
      call = callee;
    }
  }
  return root;
}

/** The call with this path, and its callers, take the whole width. */
function barsOf(call: Call, zoomed: string, depth = 0, left = 0, width = 1): Bar[] {
  const bars = [{ call, depth, left, width }];
  const isAbove = zoomed.length > call.path.length;
  let start = left;
  for (const callee of [...call.callees.values()].sort((one, other) => other.share - one.share)) {
    const part = isAbove ? Number(zoomed.startsWith(callee.path)) : (width * callee.share) / call.share;
    if (part >= NARROWEST) bars.push(...barsOf(callee, zoomed, depth + 1, start, part));
    start += part;
  }
  return bars;
}

function toneOf(called: ProfileFunction | undefined, others?: Map<string, number>, isEarlier?: boolean): Tone {
  if (!called) return "plain";
  if (!others) return called.is_editable ? "accent" : "plain";
  const grown = (called.self - (others.get(keyOf(called)) ?? 0)) * (isEarlier ? -1 : 1);
  if (Math.abs(grown) < LEAST_CHANGE) return "plain";
  return grown < 0 ? "win" : "doubt";
}

/** Callers are above what they call. With `other`, colours show whose share fell or rose from the earlier to the later. */
export function Flame({
  part,
  other,
  isEarlier,
  label,
}: {
  part: ProfilePart;
  other?: ProfilePart;
  isEarlier?: boolean;
  label: string;
}): VNode {
  const [zoomed, setZoomed] = useState("");
  const [pointedAt, setPointedAt] = useState("");
  const root = useMemo(() => callsOf(part), [part]);
  const others = other && new Map(other.functions.map((each) => [keyOf(each), each.self]));
  const bars = barsOf(root, zoomed);
  const describe = ({ called, share }: Call): string =>
    called ? `${called.name}${called.file && ` in ${called.file}`}: ${format.percent(share)}` : "The whole run";
  return (
    <div>
      <div
        class="flame"
        role="group"
        aria-label={label}
        style={{ "--rows": Math.max(...bars.map(({ depth }) => depth)) + 1 }}
      >
        {bars.map(({ call, depth, left, width }) => (
          <button
            key={call.path}
            data-tone={toneOf(call.called, others, isEarlier)}
            style={{ "--depth": depth, left: `${100 * left}%`, width: `${100 * width}%` }}
            aria-label={describe(call)}
            aria-pressed={call.path === zoomed}
            onClick={() => setZoomed(call.path === zoomed ? "" : call.path)}
            onPointerEnter={() => setPointedAt(describe(call))}
            onFocus={() => setPointedAt(describe(call))}
          >
            {width > 0.03 && (call.called?.name ?? "The whole run")}
          </button>
        ))}
      </div>
      <p class="faint flame-caption">{pointedAt || "Choose a bar to widen it."}</p>
    </div>
  );
}
