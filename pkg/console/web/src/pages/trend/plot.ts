// Turns tracks into a uPlot chart: lines above, and a lane below for each other track.
import uPlot from "uplot";
import { day, minute, second } from "../../lib/format";
import { color } from "../../lib/theme";
import type { Exact } from "../../lib/types";
import { axisLook, font, valueAxis } from "../../ui/axes";
import type { Plot, Track } from "./data";
import { nameOf, type Span } from "./view";

const laneHeight = 42;
const timeAxisHeight = 46;
/** Readings get dots once they are this many pixels apart. */
const dotSpacing = 8;

const _ = null;
/** For each distance between ticks: the label, and what it becomes with a new year, month, day, minute or second. */
const timeLabels = [
  [365 * day, "{YYYY}", _, _, _, _, _, _, 1],
  [28 * day, "{MMM}", "\n{YYYY}", _, _, _, _, _, 1],
  [day, "{D} {MMM}", "\n{YYYY}", _, _, _, _, _, 1],
  [minute, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", _, "\n{D} {MMM}", _, _, _, 1],
  [second, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", _, "\n{D} {MMM}", _, _, _, 1],
  [0, ":{ss}.{fff}", "\n{D} {MMM} {HH}:{mm}", _, "\n{D} {MMM} {HH}:{mm}", _, "\n{HH}:{mm}", _, 1],
];

/** A track's times, means, lows and highs, with a null in each gap. */
function columns({ times, gaps, buckets }: Track): uPlot.AlignedData {
  const gapEnds = new Map(gaps.map((gap) => [gap.end, (gap.start + gap.end) / 2]));
  const spread = <T>(value: (i: number) => T, blank: (middle: number) => T) =>
    times.flatMap((time, i) => {
      const middle = gapEnds.get(time);
      return middle === undefined ? [value(i)] : [blank(middle), value(i)];
    });
  const numbers = (values: (Exact | null)[]) =>
    spread(
      (i) => (values[i] === null ? null : Number(values[i])),
      () => null,
    );
  return [spread((i) => times[i] ?? 0, Number), numbers(buckets.avg), numbers(buckets.min), numbers(buckets.max)];
}

const scaleOf = (track: Track) => `y ${track.buckets.units}`;

function drawFlag(u: uPlot, x: number, y: number) {
  const size = 5 * uPlot.pxRatio;
  u.ctx.fillStyle = color("flag");
  u.ctx.fill(new Path2D(`M${x} ${y}l${size} ${1.7 * size}h${-2 * size}z`));
}

/** Dots mark readings that are far apart or stand alone, and triangles those that are flagged. */
function drawMarks(u: uPlot, track: Track) {
  const { ctx, bbox } = u;
  const { times, gaps, buckets } = track;
  const [starts, ends] = [new Set(gaps.map((gap) => gap.start)), new Set(gaps.map((gap) => gap.end))];
  const xOf = (time = 0) => u.valToPos(time, "x", true);
  const isSparse = xOf(times.at(-1)) - xOf(times[0]) >= (times.length - 1) * dotSpacing * uPlot.pxRatio;
  const dots = new Path2D();
  times.forEach((time, i) => {
    if (buckets.skipped[i]) drawFlag(u, xOf(time), bbox.top + bbox.height - 10 * uPlot.pxRatio);
    const isAlone = (ends.has(time) || buckets.avg[i - 1] == null) && (starts.has(time) || buckets.avg[i + 1] == null);
    if (buckets.avg[i] === null || !(isSparse || isAlone)) return;
    const y = u.valToPos(Number(buckets.avg[i]), scaleOf(track), true);
    dots.moveTo(xOf(time), y);
    dots.arc(xOf(time), y, (isSparse ? 2.5 : 1.5) * uPlot.pxRatio, 0, 2 * Math.PI);
  });
  ctx.fillStyle = color(track.color);
  ctx.fill(dots);
}

function drawLane(u: uPlot, track: Track, index: number) {
  const { ctx, bbox } = u;
  const ratio = uPlot.pxRatio;
  const top = bbox.top + bbox.height + (timeAxisHeight + index * laneHeight + 18) * ratio;
  const height = 20 * ratio;
  const xOf = (time: number) => Math.round(u.valToPos(time, "x", true));
  Object.assign(ctx, { font: font(ratio), textAlign: "left", textBaseline: "middle", fillStyle: color("muted") });
  ctx.fillText(nameOf(track), bbox.left, top - 9 * ratio);
  if (track.kind === "ticks") {
    ctx.fillStyle = color(track.color);
    for (const time of track.times) ctx.fillRect(xOf(time), top, 1.5 * ratio, height);
  }
  for (const state of track.states) {
    const [left, width] = [xOf(state.start), Math.max(ratio, xOf(state.end) - xOf(state.start))];
    ctx.fillStyle = color(state.color);
    ctx.fillRect(left, top, width, height);
    if (state.flagged) drawFlag(u, left, top + height / 2);
    ctx.fillStyle = color(state.color === "line" ? "muted" : "surface");
    if (ctx.measureText(state.text).width + 10 * ratio < width) ctx.fillText(state.text, left + 5 * ratio, top + height / 2 + ratio);
  }
}

/** The first unit is on the left and has the grid. The others are on the right. */
const unitAxis = (units: string, index: number): uPlot.Axis => ({
  ...valueAxis(`y ${units}`, units),
  ...(index ? { side: 1, grid: { show: false } } : {}),
});

const isNarrow = (width: number) => width < 600;
const linesOf = (tracks: Track[]) => tracks.filter((track) => track.kind === "line" && track.times.length);

/** Each unit has a scale of its own, but a chart of that width has room for only some of their axes. */
export function unitsOf(tracks: Track[], width: number) {
  const all = [...new Set(linesOf(tracks).map((track) => track.buckets.units))];
  const room = isNarrow(width) ? 2 : 4;
  return { units: all.slice(0, room), withoutAxis: all.slice(room) };
}

export interface Handlers {
  onZoom: (span: Span) => void;
  onHover: (time?: number) => void;
}

/** uPlot follows only the mouse. A finger that moves sideways selects a span as well. */
function followTouch(u: uPlot) {
  let from = 0;
  const xOf = (event: TouchEvent) => (event.changedTouches[0]?.clientX ?? 0) - u.over.getBoundingClientRect().left;
  const select = (to: number, done: boolean) =>
    u.setSelect({ left: Math.min(from, to), width: Math.abs(to - from), top: 0, height: u.over.clientHeight }, done);
  const on = (type: "touchstart" | "touchmove" | "touchend", handle: (x: number) => void) =>
    u.over.addEventListener(type, (event) => handle(xOf(event)), { passive: true });
  on("touchstart", (x) => {
    from = x;
  });
  on("touchmove", (x) => select(x, false));
  on("touchend", (x) => (Math.abs(x - from) > 30 ? select(x, true) : select(from, false)));
}

export function draw(into: HTMLElement, { span, tracks }: Plot, width: number, { onZoom, onHover }: Handlers) {
  const lines = linesOf(tracks);
  const lanes = tracks.filter((track) => track.kind !== "line");
  const { units } = unitsOf(tracks, width);
  const height = lines.length || !lanes.length ? (isNarrow(width) ? 300 : 420) : 90;
  const options: uPlot.Options = {
    width,
    height: height + lanes.length * laneHeight,
    ms: 1,
    padding: [10, units.length > 1 ? 0 : 16, lanes.length * laneHeight, units.length ? 0 : 16],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 5 } },
    scales: { x: { range: [span.start, span.end] } },
    axes: [{ ...axisLook(), size: timeAxisHeight, space: 80, values: timeLabels }, ...units.map(unitAxis)],
    series: [
      {},
      ...lines.flatMap((track) => {
        const shared = { scale: scaleOf(track), points: { show: false } };
        const extreme = { ...shared, stroke: `${color(track.color)}80`, width: 1 };
        return [{ ...shared, stroke: color(track.color), width: 1.5 }, extreme, extreme];
      }),
    ],
    bands: lines.map((track, i) => ({ series: [3 * i + 3, 3 * i + 2], fill: `${color(track.color)}30` })),
    hooks: {
      ready: [followTouch],
      draw: [
        (u) => {
          u.ctx.save();
          for (const track of lines) drawMarks(u, track);
          for (const [i, track] of lanes.entries()) drawLane(u, track, i);
          u.ctx.restore();
          performance.clearMarks("trend drawn");
          performance.mark("trend drawn");
        },
      ],
      setSelect: [
        (u) =>
          u.select.width > 0 && onZoom({ start: u.posToVal(u.select.left, "x"), end: u.posToVal(u.select.left + u.select.width, "x") }),
      ],
      setCursor: [(u) => onHover((u.cursor.left ?? -1) < 0 ? undefined : u.posToVal(u.cursor.left ?? 0, "x"))],
    },
  };
  const u = new uPlot(options, uPlot.join([[[span.start, span.end]], ...lines.map(columns)]), into);
  // The pointer works over the lanes too.
  u.over.style.paddingBottom = `${lanes.length ? timeAxisHeight + lanes.length * laneHeight : 0}px`;
  return u;
}
