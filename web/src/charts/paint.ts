import uPlot from "uplot";
import type { Dot, Guide, Line, Marks } from "./marks";

/** A canvas cannot read the theme's variables. */
export function paletteOf(probe: HTMLElement): (name: string) => string {
  const known = new Map<string, string>();
  return (name) => {
    if (!known.has(name)) {
      probe.style.outlineColor = `var(--${name})`;
      known.set(name, getComputedStyle(probe).outlineColor);
    }
    return known.get(name)!;
  };
}

export const STRIP_PIXELS = 16;
const RADII = { small: 2, usual: 3.2, large: 4.5, ring: 4, diamond: 6 };

const sizeOf = ({ bbox }: uPlot): [number, number] => [bbox.width / uPlot.pxRatio, bbox.height / uPlot.pxRatio];

/** In CSS pixels from the plot's corner. A dot beyond an axis stays on its edge. */
export function placeOf(plot: uPlot, dot: Dot): { left: number; top: number; isBeyond: boolean } {
  const [width, height] = sizeOf(plot);
  const x = plot.valToPos(dot.x, "x");
  const y = dot.y === null ? 0 : plot.valToPos(dot.y, "y");
  const [left, top] = [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)];
  return { left, top: dot.y === null ? height + STRIP_PIXELS / 2 + 1 : top, isBeyond: left !== x || top !== y };
}

export function paint(plot: uPlot, marks: Marks, colour: (name: string) => string, font: string): void {
  const { ctx } = plot;
  const [width, height] = sizeOf(plot);
  const x = (value: number): number => plot.valToPos(value, "x");
  const y = (value: number): number => Math.min(Math.max(plot.valToPos(value, "y"), 0), height);
  const trace = (points: [number, number][]): void => {
    ctx.beginPath();
    for (const point of points) ctx.lineTo(...point);
  };

  const paintGuide = ({ axis, at, label, isLimit }: Guide): void => {
    ctx.strokeStyle = ctx.fillStyle = colour(isLimit ? "broken" : "faint");
    ctx.lineWidth = 1;
    ctx.setLineDash([4, 4]);
    trace(
      axis === "x"
        ? [
            [x(at), 0],
            [x(at), height],
          ]
        : [
            [0, y(at)],
            [width, y(at)],
          ],
    );
    ctx.stroke();
    ctx.setLineDash([]);
    if (!label) return;
    const isFlipped = axis === "x" && x(at) + ctx.measureText(label).width + 6 > width;
    ctx.textAlign = isFlipped ? "right" : "left";
    if (axis === "x") ctx.fillText(label, x(at) + (isFlipped ? -6 : 6), 8);
    else ctx.fillText(label, 4, y(at) - 8);
  };

  const paintLine = ({ tone, points }: Line): void => {
    ctx.strokeStyle = ctx.fillStyle = colour(tone);
    const edge = (side: 0 | 1): [number, number][] =>
      points.flatMap((point) => (point.band ? [[x(point.x), y(point.band[side])] as [number, number]] : []));
    ctx.globalAlpha = 0.17;
    trace([...edge(0), ...edge(1).reverse()]);
    ctx.fill();
    ctx.globalAlpha = 1;
    ctx.lineWidth = 2;
    trace(points.map((point) => [x(point.x), y(point.y)]));
    ctx.stroke();
  };

  const paintDot = (dot: Dot): void => {
    const { left, top, isBeyond } = placeOf(plot, dot);
    const radius = RADII[dot.shape ?? "usual"];
    ctx.strokeStyle = ctx.fillStyle = colour(dot.tone);
    ctx.globalAlpha = !dot.shape || dot.shape === "small" ? 0.75 : 1;
    ctx.lineWidth = 1.5;
    if (dot.y === null) return ctx.fillRect(left - radius / 2.5, top - 4, radius / 1.25, 8);
    if (dot.whisker) {
      trace(dot.whisker.map((end) => [left, y(end)]));
      ctx.stroke();
    }
    if (dot.shape === "diamond") {
      trace([
        [left - radius, top],
        [left, top - radius],
        [left + radius, top],
        [left, top + radius],
      ]);
      ctx.closePath();
    } else {
      ctx.beginPath();
      ctx.arc(left, top, radius, 0, 2 * Math.PI);
    }
    if (isBeyond || dot.shape === "ring" || dot.shape === "diamond") ctx.stroke();
    else ctx.fill();
  };

  ctx.save();

  ctx.setTransform(uPlot.pxRatio, 0, 0, uPlot.pxRatio, plot.bbox.left, plot.bbox.top);
  ctx.font = font;
  ctx.textBaseline = "middle";
  ctx.lineJoin = "round";
  marks.guides?.forEach(paintGuide);
  marks.lines?.forEach(paintLine);
  marks.dots?.forEach(paintDot);
  ctx.restore();
}
