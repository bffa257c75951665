// Fetches series at the resolution of the screen.
import { get, type Query } from "../../lib/api";
import { figure, instant, plural, toMs, withUnits } from "../../lib/format";
import { paletteSize, seriesColor } from "../../lib/theme";
import { type Exact, isNumeric, type SeriesName, type With } from "../../lib/types";
import { keyOf, type Span, spanOf, spanQuery, type View } from "./view";

const functions = ["min", "max", "avg", "count", "skipped"] as const;
type Buckets = With<(typeof functions)[number]>;

/** A stretch of time in which a boolean or a text had one value. */
export interface State extends Span {
  text: string;
  color: string;
  flagged?: boolean;
}

export interface Track extends SeriesName {
  color: string;
  /** A line is for numbers, states for booleans and text, and ticks for pictures and objects. */
  kind: "line" | "states" | "ticks";
  buckets: Buckets;
  /** The buckets' times, in milliseconds. */
  times: number[];
  gaps: Span[];
  states: State[];
  /** Not every change of state was read. */
  sampled?: boolean;
}

export interface Plot {
  span: Span;
  tracks: Track[];
}

const noBuckets = { valueType: "Float64", units: "", skippedCount: 0, time: [], min: [], max: [], avg: [], count: [], skipped: [] };

const statePoints = 300;

/** The texts that each series has shown, in order, so that a text keeps its colour when the range moves. */
const knownTexts = new Map<string, string[]>();

/** Gives each value its colour: the track's for true, none for false, and one of the palette for a text. */
function colorsOf(track: Track, values: string[]): (value: string) => string {
  if (track.buckets.valueType === "Bool") return (value) => (value === "true" ? track.color : "line");
  const shown = [...new Set(values)].sort();
  const known = [...new Set([...(knownTexts.get(keyOf(track)) ?? []), ...shown])];
  const texts = known.length > paletteSize ? shown : known;
  knownTexts.set(keyOf(track), texts);
  return (value) => seriesColor(texts.indexOf(value));
}

async function loadStates(track: Track, query: Query, signal: AbortSignal) {
  type Answer = { sampled: boolean; states: { start: Exact; end: Exact; value: string; flagged?: boolean }[] };
  const { states, sampled } = await get<Answer>("reading/states", { ...query, points: statePoints }, signal);
  const colorOf = colorsOf(
    track,
    states.map((state) => state.value),
  );
  track.sampled = sampled;
  track.states = states.map(({ start, end, value, flagged }) => ({
    start: toMs(start),
    end: toMs(end),
    text: value,
    flagged,
    color: colorOf(value),
  }));
}

/** A series with no reading in the range may still have a state in force. */
async function emptyBuckets(name: SeriesName, signal: AbortSignal): Promise<Buckets> {
  const query = { device: name.deviceName, resource: name.resourceName };
  const { series } = await get<{ series: { valueType: string }[] }>("series/all", query, signal);
  return { ...name, ...noBuckets, valueType: series[0]?.valueType ?? noBuckets.valueType };
}

async function loadTrack(name: SeriesName, index: number, span: Span, points: number, signal: AbortSignal) {
  const query = { device: name.deviceName, resource: name.resourceName, ...spanQuery(span) };
  const { series } = await get<{ series: Buckets[] }>("aggregate", { ...query, points, func: functions.join() }, signal);
  const buckets = series[0] ?? (await emptyBuckets(name, signal));
  const { valueType } = buckets;
  const track: Track = {
    ...name,
    buckets,
    color: seriesColor(index),
    kind: isNumeric(valueType) ? "line" : /^(Bool|String)$/.test(valueType) ? "states" : "ticks",
    times: buckets.time.map(toMs),
    gaps: buckets.gaps?.map((gap) => ({ start: toMs(gap.start), end: toMs(gap.end) })) ?? [],
    states: [],
  };
  if (track.kind === "states") await loadStates(track, query, signal);
  return track;
}

export async function loadPlot(view: View, points: number, signal: AbortSignal): Promise<Plot> {
  const span = await spanOf(view, signal);
  return { span, tracks: await Promise.all(view.series.map((name, i) => loadTrack(name, i, span, points, signal))) };
}

/** The index of the time that is nearest, or -1 if there is none. */
export const nearest = (times: number[], at: number) =>
  times.reduce((best, time, i) => (Math.abs(time - at) < Math.abs((times[best] ?? Infinity) - at) ? i : best), -1);

/** What a track holds at a time, give or take reach: the value, and a note on it. */
export function describe(track: Track, at: number, reach: number): [string, string?] {
  const { buckets, times, gaps } = track;
  if (track.kind === "states") {
    const state = track.states.findLast(({ start, end }) => start <= at && at <= end + reach);
    return state ? [state.text, state.flagged ? "flagged" : ""] : ["–"];
  }
  const i = nearest(times, at);
  const isBlank = at < (times[0] ?? 0) || at > (times.at(-1) ?? 0) || gaps.some((gap) => gap.start < at && at < gap.end);
  if (i < 0 || (isBlank && Math.abs((times[i] ?? 0) - at) > reach)) return ["–"];
  const [count, skipped] = [Number(buckets.count[i]), Number(buckets.skipped[i])];
  if (track.kind === "ticks") return [plural(count + skipped, "reading")];
  if (!count) return ["flagged", "or not a number"];
  const flagged = skipped ? `, ${skipped} flagged` : "";
  if (count === 1) return [withUnits(String(buckets.min[i]), buckets.units), instant(buckets.time[i] ?? 0).slice(11) + flagged];
  return [withUnits(figure(buckets.avg[i]), buckets.units), `${figure(buckets.min[i])} to ${figure(buckets.max[i])}${flagged}`];
}

/** A track's figures over the whole span. */
export function summarize({ buckets: { min, max, avg, count, skipped } }: Track) {
  const sum = (values: (Exact | null)[]) => values.reduce<number>((total, value) => total + Number(value), 0);
  const pick = (values: (Exact | null)[], sign: number) =>
    values.reduce((best, value) => (value !== null && (best === null || (sign > 0 ? value > best : value < best)) ? value : best), null);
  const counted = sum(count);
  return {
    min: pick(min, -1),
    max: pick(max, 1),
    avg: counted ? sum(avg.map((mean, i) => Number(mean) * Number(count[i]))) / counted : null,
    readings: counted + sum(skipped),
  };
}
