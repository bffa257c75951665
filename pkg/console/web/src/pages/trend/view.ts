// What the trend shows, as its address says.
import { get, now } from "../../lib/api";
import { day, hour, minute, toMs, toNs } from "../../lib/format";
import { change, seriesQuery } from "../../lib/route";
import { paletteSize } from "../../lib/theme";
import type { Series, SeriesName } from "../../lib/types";

export const maxSeries = paletteSize;

export const presets: Record<string, number> = {
  "15m": 15 * minute,
  "1h": hour,
  "6h": 6 * hour,
  "24h": day,
  "7d": 7 * day,
  "30d": 30 * day,
  "1y": 365 * day,
};

/** Milliseconds since 1970, which a number holds to a quarter of a microsecond. */
export interface Span {
  start: number;
  end: number;
}

export interface View {
  series: SeriesName[];
  /** A preset, "all", or "custom" for the fixed span. */
  range: string;
  fixed?: Span;
  live: boolean;
}

export const keyOf = (s: SeriesName) => JSON.stringify([s.deviceName, s.resourceName]);
export const nameOf = (s: SeriesName) => `${s.deviceName} · ${s.resourceName}`;

export function viewOf(params: URLSearchParams): View {
  const resources = params.getAll("resource");
  const named = params.getAll("device").map((deviceName, i) => ({ deviceName, resourceName: resources[i] ?? "" }));
  const series = [...new Map(named.filter((s) => s.resourceName).map((s) => [keyOf(s), s])).values()].slice(0, maxSeries);
  const [start, end] = ["start", "end"].map((name) => params.get(name)?.match(/^-?\d{1,19}$/)?.[0]);
  if (start && end && BigInt(start) < BigInt(end)) {
    return { series, range: "custom", fixed: { start: toMs(BigInt(start)), end: toMs(BigInt(end)) }, live: false };
  }
  const range = params.get("range") ?? "";
  return { series, range: range === "all" || Object.hasOwn(presets, range) ? range : "6h", live: params.get("live") !== "false" };
}

export const spanQuery = ({ start, end }: Span) => ({ start: toNs(start), end: toNs(end) });

/** The span that a view stands for at this moment. */
export async function spanOf({ series, range, fixed }: View, signal?: AbortSignal): Promise<Span> {
  if (fixed) return fixed;
  if (range !== "all") return { start: now() - (presets[range] ?? 0), end: now() };
  const found = await get<{ series: Series[] }>("series/all", seriesQuery(series), signal);
  const ends = found.series.filter((s) => series.map(keyOf).includes(keyOf(s))).flatMap((s) => [toMs(s.first), toMs(s.last)]);
  if (!ends.length) ends.push(now());
  return { start: Math.min(...ends) - 1, end: Math.max(...ends) + 1 };
}

const shortestSpan = 0.1;
/** Origins are 64-bit nanoseconds. */
const farthest = 9.2e12;

export function showSpan({ start, end }: Span) {
  const pad = Math.max(0, shortestSpan - (end - start)) / 2;
  change({
    ...spanQuery({ start: Math.max(start - pad, -farthest), end: Math.min(end + pad, farthest) }),
    range: undefined,
    live: undefined,
  });
}

export const showRange = (range: string) => change({ range, start: undefined, end: undefined });
export const showSeries = (series: SeriesName[]) => change(seriesQuery(series), true);

/** Moves by a share of the span's length. */
export const pan = ({ start, end }: Span, share: number) =>
  showSpan({ start: start + share * (end - start), end: end + share * (end - start) });

/** Multiplies the span's length. */
export function zoom({ start, end }: Span, factor: number) {
  const growth = ((factor - 1) * (end - start)) / 2;
  showSpan({ start: start - growth, end: end + growth });
}
