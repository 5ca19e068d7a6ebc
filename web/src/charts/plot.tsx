// uPlot lays out the axes and takes the drag that zooms. The marks are painted over it.

import type { VNode } from "preact";
import { useLocation } from "preact-iso/router";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Tone } from "../outcomes";
import { useStore } from "../store";
import { isDark } from "../theme";
import type { Axis, Dot, Marks, Span } from "./marks";
import { paint, paletteOf, placeOf, STRIP_PIXELS } from "./paint";

const REACH_PIXELS = 22;
const WHOLE_STEPS = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();

export interface LegendEntry {
  label: string;
  tone: Tone;
  shape?: "line" | "diamond";
}

interface PlotProps {
  /** What it shows, for those who cannot see it. */
  label: string;
  marks: Marks;
  legend?: LegendEntry[];
  height?: number;
  onZoom?: (span: Span) => void;
}

function optionsFor(host: HTMLElement, height: number, latest: { current: PlotProps }): uPlot.Options {
  const colour = paletteOf(host);
  const font = `12px ${getComputedStyle(host).fontFamily}`;
  const marks = (): Marks => latest.current.marks;
  const axis = (read: () => Axis): uPlot.Axis => ({
    font,
    labelFont: font,
    label: read().label,
    labelSize: 18,
    stroke: colour("faint"),
    ticks: { show: false },
    grid: { stroke: colour("grid"), width: 1 },
    values: (_, ticks) => ticks.map(read().format),
    ...(read().isWhole && { incrs: WHOLE_STEPS }),
  });
  const zoom = (plot: uPlot): void => {
    const { left, width } = plot.select;
    if (width > 8) latest.current.onZoom?.([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  };
  return {
    width: host.clientWidth,
    height,
    padding: [10, 14, 0, 0],
    legend: { show: false },
    series: [{}, {}],
    scales: { x: { time: false, range: () => marks().x.span }, y: { range: () => marks().y.span } },
    axes: [
      {
        ...axis(() => marks().x),
        gap: STRIP_PIXELS + 2,
        size: STRIP_PIXELS + 20,
        space: (_, __, ___, most) => 28 + 7 * marks().x.format(Number(most.toPrecision(2))).length,
      },
      {
        ...axis(() => marks().y),
        gap: 8,
        space: 36,
        size: (_, labels) => 14 + 8.5 * Math.max(3, ...(labels ?? []).map((label) => label.length)),
      },
    ],
    cursor: {
      x: false,
      y: false,
      points: { show: false },
      drag: { x: Boolean(latest.current.onZoom), setScale: false },
    },
    hooks: { draw: [(plot) => paint(plot, marks(), colour, font)], setSelect: [zoom] },
  };
}

export function Plot(props: PlotProps): VNode {
  const { marks, height = 240 } = props;
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const pressedAt = useRef(0);
  const latest = useRef(props);
  latest.current = props;
  const [pointedAt, setPointedAt] = useState<Dot>();
  const { route } = useLocation();
  const dark = useStore(isDark);

  useLayoutEffect(() => {
    const element = host.current!;
    const made = new uPlot(
      optionsFor(element, height, latest),
      [
        [0, 1],
        [null, null],
      ],
      element,
    );
    plot.current = made;
    const observer = new ResizeObserver(() => {
      if (made.width !== element.clientWidth) made.setSize({ width: element.clientWidth, height });
    });
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [dark, height, marks.x.label, marks.y.label]);
  // New data makes uPlot ask for the spans again, and draw.
  useLayoutEffect(
    () =>
      plot.current?.setData([
        [0, 1],
        [null, null],
      ]),
    [marks],
  );

  const dots = marks.dots?.filter((dot) => dot.describe) ?? [];
  const isPointedAt = (dot: Dot): boolean =>
    dot.x === pointedAt?.x && dot.y === pointedAt.y && dot.href === pointedAt.href;
  const shown = dots.find(isPointedAt);

  const nearest = (event: MouseEvent): Dot | undefined => {
    const corner = plot.current!.over.getBoundingClientRect();
    let best: [number, Dot?] = [REACH_PIXELS];
    for (const dot of dots) {
      const { left, top } = placeOf(plot.current!, dot);
      const distance = Math.hypot(corner.left + left - event.clientX, corner.top + top - event.clientY);
      if (distance < best[0]) best = [distance, dot];
    }
    return best[1];
  };

  const onPointerUp = (event: PointerEvent): void => {
    if (event.button !== 0 || Math.abs(event.clientX - pressedAt.current) > 4) return;
    const dot = nearest(event);
    // A finger cannot hover, so its first tap only points.
    if (dot?.href && (event.pointerType === "mouse" || dot === shown)) route(dot.href);
    else setPointedAt(dot);
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const inOrder = dots.toSorted((a, b) => a.x - b.x);
    if (step) setPointedAt(inOrder.at(shown ? (inOrder.indexOf(shown) + step) % inOrder.length : Math.min(step, 0)));
    if (event.key === "Enter" && shown?.href) route(shown.href);
    if (event.key === "Escape") setPointedAt(undefined);
  };

  const tip = (dot: Dot, { over, width }: uPlot): VNode => {
    const place = placeOf(plot.current!, dot);
    const [left, top] = [over.offsetLeft + place.left, over.offsetTop + place.top];
    const tipLeft = Math.min(Math.max(left - 130, 0), Math.max(width - 260, 0));
    return (
      <>
        <span class="halo" data-tone={dot.tone} style={{ left: `${left}px`, top: `${top}px` }} />
        <div class={top < 110 ? "tip below" : "tip"} style={{ left: `${tipLeft}px`, top: `${top}px` }}>
          {dot.describe?.()}
        </div>
      </>
    );
  };

  return (
    <figure>
      <div
        class={shown?.href ? "plot linked" : "plot"}
        role="group"
        aria-label={props.label}
        tabIndex={dots.length > 0 ? 0 : undefined}
        onPointerMove={(event) =>
          event.pointerType === "mouse" && setPointedAt(event.buttons ? undefined : nearest(event))
        }
        onPointerLeave={(event) => event.pointerType === "mouse" && setPointedAt(undefined)}
        onPointerDown={(event) => (pressedAt.current = event.clientX)}
        onPointerUp={onPointerUp}
        onKeyDown={onKeyDown}
        onBlur={() => setPointedAt(undefined)}
      >
        <div ref={host} style={{ height: `${height}px` }} />
        <div aria-live="polite">{shown && plot.current && tip(shown, plot.current)}</div>
      </div>
      {props.legend && (
        <figcaption class="legend">
          {props.legend.map(({ label, tone, shape }) => (
            <span key={label} class={shape} data-tone={tone}>
              {label}
            </span>
          ))}
        </figcaption>
      )}
    </figure>
  );
}
