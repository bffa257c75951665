import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type uPlot from "uplot";
import { clock } from "../../lib/format";
import { useTheme } from "../../lib/theme";
import { useWidth } from "../../ui/axes";
import { Swatch } from "../../ui/layout";
import { describe, nearest, type Plot } from "./data";
import { draw, unitsOf } from "./plot";
import { nameOf, pan, showSpan, zoom } from "./view";

/** How many pixels the pointer may be from a lone reading. */
const reach = 12;

function Tooltip({ plot, at, width }: { plot: Plot; at: number; width: number }) {
  const length = plot.span.end - plot.span.start;
  return (
    <output class={at - plot.span.start > length / 2 ? "tooltip" : "tooltip right"}>
      <b>{clock(at)}</b>
      {plot.tracks.map((track) => {
        const [value, note] = describe(track, at, (reach * length) / width);
        return (
          <span key={nameOf(track)}>
            <Swatch color={track.color} />
            <span>{nameOf(track)}</span>
            <b>{value}</b>
            <small class="muted">{note}</small>
          </span>
        );
      })}
    </output>
  );
}

/** onHold tells when the pointer is at work, so that no refresh takes the chart from under it. */
export function Chart({ plot, onHold }: { plot: Plot; onHold: (held: boolean) => void }) {
  const frame = useRef<HTMLDivElement>(null);
  const chart = useRef<uPlot | null>(null);
  const width = useWidth(frame);
  const [hovered, setHovered] = useState<number>();
  const theme = useTheme();
  const { withoutAxis } = unitsOf(plot.tracks, width);

  useLayoutEffect(() => {
    if (!width) return;
    const earlier = chart.current;
    const left = earlier?.cursor.left ?? -1;
    chart.current = draw(frame.current as HTMLElement, plot, width, { onZoom: showSpan, onHover: setHovered });
    earlier?.destroy();
    if (left >= 0) queueMicrotask(() => chart.current?.setCursor({ left, top: 1 }));
  }, [plot, width, theme]);
  useLayoutEffect(() => () => chart.current?.destroy(), []);

  const hide = () => chart.current?.setCursor({ left: -10, top: -10 });

  function step(by: number) {
    const times = plot.tracks.find((track) => track.times.length)?.times ?? [];
    const time = hovered === undefined ? times.at(-1) : times[nearest(times, hovered) + by];
    if (time !== undefined) chart.current?.setCursor({ left: chart.current.valToPos(time, "x"), top: 1 });
  }

  function onKeyDown(event: KeyboardEvent) {
    const move = (by: number) => (event.shiftKey ? pan(plot.span, by / 2) : step(by));
    const keys: Record<string, () => void> = {
      ArrowLeft: () => move(-1),
      ArrowRight: () => move(1),
      "+": () => zoom(plot.span, 0.5),
      "-": () => zoom(plot.span, 2),
      Escape: hide,
    };
    const act = event.ctrlKey || event.metaKey || event.altKey ? undefined : keys[event.key];
    if (act) event.preventDefault();
    act?.();
  }

  return (
    <div
      class="chart"
      role="application"
      aria-label="Chart. The arrow keys step through the readings, or with Shift move in time. Plus and minus zoom."
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes keys
      tabIndex={0}
      onKeyDown={onKeyDown}
      onPointerDown={() => onHold(true)}
      onPointerUp={() => onHold(false)}
      onPointerLeave={() => onHold(false)}
      onMouseLeave={hide}
      onDblClick={() => zoom(plot.span, 2)}
    >
      <div ref={frame} />
      {withoutAxis.length > 0 && (
        <small class="muted line">
          No room for an axis of {withoutAxis.map((units) => units || "plain numbers").join(", ")}. Each has a scale of its own.
        </small>
      )}
      {hovered !== undefined && <Tooltip plot={plot} at={hovered} width={width} />}
    </div>
  );
}
