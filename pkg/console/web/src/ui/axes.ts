// What the charts share.
import { useLayoutEffect, useState } from "preact/hooks";
import type uPlot from "uplot";
import { withUnits } from "../lib/format";
import { color } from "../lib/theme";

export const font = (ratio = 1) => `${12 * ratio}px system-ui, sans-serif`;

export const axisLook = (): uPlot.Axis => ({
  font: font(),
  stroke: color("muted"),
  ticks: { show: false },
  grid: { stroke: color("grid"), width: 1 },
});

/** An axis on the left, as wide as its labels. */
export const valueAxis = (scale: string, units: string): uPlot.Axis => ({
  ...axisLook(),
  scale,
  space: 44,
  values: (_, ticks) => {
    const largest = Math.max(...ticks.map(Math.abs));
    const notation = largest >= 1e12 || (largest > 0 && largest < 1e-4) ? "scientific" : "standard";
    return ticks.map((tick) => withUnits(tick ? tick.toLocaleString(undefined, { notation, maximumSignificantDigits: 15 }) : "0", units));
  },
  size: (_, labels) => 12 + 7 * Math.max(2, ...(labels ?? []).map((label) => label.length)),
});

/** The element's width, which is 0 until it has been laid out. */
export function useWidth(ref: { current: HTMLElement | null }) {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const observer = new ResizeObserver(() => requestAnimationFrame(() => setWidth(element.clientWidth)));
    observer.observe(element);
    setWidth(element.clientWidth);
    return () => observer.disconnect();
  }, []);
  return width;
}
