import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { figure, withUnits } from "../lib/format";
import { color, useTheme } from "../lib/theme";
import type { Exact } from "../lib/types";
import { axisLook, useWidth, valueAxis } from "./axes";
import { Swatch } from "./layout";

interface BarsProps {
  labels: string[];
  columns: { name: string; color: string; units: string; values: (Exact | null)[] }[];
}

/** The share of a label's room that its bars fill. */
const fill = 0.76;

/** A group of bars for each label, with a bar for each column. */
export function Bars({ labels, columns }: BarsProps) {
  const frame = useRef<HTMLDivElement>(null);
  const [width, theme] = [useWidth(frame), useTheme()];

  useLayoutEffect(() => {
    if (!width) return;
    const places = labels.map((_, i) => i);
    const size = fill / columns.length;
    const units = new Set(columns.map((column) => column.units));
    const barsAt = (shift: number) =>
      uPlot.paths.bars?.({
        radius: [0.12, 0],
        disp: { x0: { unit: 1, values: () => places.map((place) => place + shift) }, size: { unit: 1, values: () => [0.9 * size] } },
      });
    const chart = new uPlot(
      {
        width,
        height: 300,
        legend: { show: false },
        cursor: { show: false },
        scales: {
          x: { time: false, range: [-0.5, labels.length - 0.5] },
          y: { range: (_, low, high) => uPlot.rangeNum(Math.min(0, low), Math.max(0, high), 0.1, true) },
        },
        axes: [
          {
            ...axisLook(),
            size: 30,
            space: 76,
            incrs: [1, 2, 3, 4, 7, 14, 28, 56, 112, 224],
            grid: { show: false },
            values: (_, ticks) => ticks.map((i) => labels[i] ?? ""),
          },
          valueAxis("y", units.size === 1 ? [...units].join() : ""),
        ],
        series: [
          {},
          ...columns.map((column, i) => ({
            fill: color(column.color),
            width: 0,
            points: { show: false },
            paths: barsAt(i * size - fill / 2),
          })),
        ],
      },
      [places, ...columns.map(({ values }) => values.map((value) => (value === null ? null : Number(value))))],
      frame.current as HTMLElement,
    );
    chart.over.addEventListener("mousemove", (event) => {
      const i = Math.round(chart.posToVal(event.offsetX, "x"));
      chart.over.title = [labels[i], ...columns.map((c) => `${c.name}: ${withUnits(figure(c.values[i]), c.units)}`)].join("\n");
    });
    return () => chart.destroy();
  }, [labels, width, theme]);

  return (
    <>
      <div ref={frame} class="chart" role="img" aria-label="Bars of the table below" />
      <div class="row">
        {columns.map((column) => (
          <span key={column.name}>
            <Swatch color={column.color} /> {column.name}
          </span>
        ))}
      </div>
    </>
  );
}
