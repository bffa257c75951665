import { useState } from "preact/hooks";
import { get } from "../../lib/api";
import { bytes, clock, count, duration, figure, minute, second, toMs, withUnits } from "../../lib/format";
import { useAction, useLoad } from "../../lib/hooks";
import { change, link, type PageProps, seriesQuery } from "../../lib/route";
import { isNumeric, type Series } from "../../lib/types";
import { Button, Tabs } from "../../ui/controls";
import { Await, Card, Empty, Failure, Header, Notice, Swatch, Table } from "../../ui/layout";
import { Chart } from "./chart";
import { downloadCSV } from "./csv";
import { loadPlot, type Plot, summarize } from "./data";
import { SeriesDialog, SpanDialog } from "./dialogs";
import { ReadingTable } from "./table";
import { keyOf, maxSeries, nameOf, pan, presets, showRange, showSeries, viewOf, zoom } from "./view";

const ranges = { ...Object.fromEntries(Object.keys(presets).map((name) => [name, name])), all: "All", custom: "Custom" };

function Legend({ plot: { tracks } }: { plot: Plot }) {
  return (
    <Table head={["Series", ">Lowest", ">Mean", ">Highest", ">Readings", ""]} cards>
      {tracks.map((track) => {
        const { min, avg, max, readings } = summarize(track);
        const { units, skippedCount } = track.buckets;
        return (
          <tr key={keyOf(track)}>
            <th class="fill">
              <Swatch color={track.color} /> {nameOf(track)}
              {track.kind === "line" && skippedCount > 0 && <span class="flagged"> ▲ {count(skippedCount)} flagged</span>}
            </th>
            {Object.entries({ lowest: min, mean: avg, highest: max }).map(([label, value]) => (
              <td key={label} class="number" data-label={label}>
                {track.kind === "line" && value !== null && withUnits(figure(value), units)}
              </td>
            ))}
            <td class="number" data-label="readings">
              {count(readings)}
            </td>
            <td class="actions">
              <Button
                kind="quiet"
                icon="close"
                label={`Remove ${nameOf(track)}`}
                onClick={() => showSeries(tracks.filter((other) => other !== track))}
              />
            </td>
          </tr>
        );
      })}
    </Table>
  );
}

/** Offers the resources that most devices share, which make the likeliest comparisons. */
function Suggestions() {
  const all = useLoad((signal) => get<{ series: Series[] }>("series/all", { limit: 200 }, signal), []).data?.series ?? [];
  const numeric = all.filter((s) => isNumeric(s.valueType));
  const groups = [...new Set(numeric.map((s) => s.resourceName))].map((name) => ({
    name,
    series: numeric.filter((s) => s.resourceName === name),
  }));
  const offered = groups.sort((a, b) => b.series.length - a.series.length).slice(0, 5);
  return (
    <div class="row">
      {offered.length > 0 && "Or compare"}
      {offered.map(({ name, series }) => (
        <a key={name} href={link("trend", seriesQuery(series.slice(0, maxSeries)))}>
          {name}
        </a>
      ))}
    </div>
  );
}

/** Says what a point of the chart stands for. */
function caption({ span, tracks }: Plot) {
  const merged = tracks.find(({ kind, buckets }) => kind === "line" && buckets.count.some((n) => Number(n) > 1));
  const notes = [
    `${clock(span.start)} to ${clock(span.end)}`,
    merged && `mean, lowest and highest of every ${duration(toMs(merged.buckets.interval ?? 0))}`,
    tracks.some((track) => track.buckets.rollups) && "expired readings come from rollups",
    tracks.some((track) => track.sampled) && "zoom in to see every change of state",
    "drag to zoom",
  ];
  return notes.filter(Boolean).join(" · ");
}

export function Trend({ params }: PageProps) {
  const view = viewOf(params);
  const asTable = params.get("view") === "table";
  const [dialog, setDialog] = useState<"series" | "span">();
  const [held, setHeld] = useState<Plot>();
  const [fetched, setFetched] = useState(0);
  const download = useAction();

  const points = Math.min(1500, Math.max(200, Math.round(innerWidth * 0.6)));
  const every = Math.min(minute, Math.max(2 * second, (presets[view.range] ?? Infinity) / points / 4));
  const plot = useLoad((signal) => loadPlot(view, points, signal), [view], view.live && view.series.length ? every : 0);
  const span = view.fixed ?? plot.data?.span;

  function saveCSV() {
    setFetched(0);
    if (span) download.run(() => downloadCSV(view.series, span, (n) => setFetched((sum) => sum + n)));
  }

  const add = (
    <Button kind="primary" icon="plus" onClick={() => setDialog("series")}>
      Add series
    </Button>
  );
  const body = (data: Plot) => (
    <>
      {data.tracks.length > 0 && data.tracks.every((track) => !track.times.length) && (
        <Notice tone="info">
          No readings in this range.{" "}
          <Button kind="link" onClick={() => showRange("all")}>
            Show all there are
          </Button>
        </Notice>
      )}
      <Chart plot={held ?? data} onHold={(on) => setHeld(on ? data : undefined)} />
      <small class="muted">{caption(data)}</small>
      <Legend plot={data} />
    </>
  );

  return (
    <>
      <Header title="Trend">
        {view.series.length > 0 && (
          <>
            <Tabs
              label="View"
              value={asTable ? "table" : ""}
              options={{ "": "Chart", table: "Table" }}
              onChange={(view) => change({ view })}
            />
            <Button icon="download" disabled={download.busy} onClick={saveCSV}>
              {download.busy ? bytes(fetched) : "CSV"}
            </Button>
            {add}
          </>
        )}
      </Header>
      <Failure error={download.error} />
      {view.series.length ? (
        <Card>
          <div class="row between">
            <Tabs
              label="Range"
              value={view.range}
              options={ranges}
              onChange={(range) => (range === "custom" ? setDialog("span") : showRange(range))}
            />
            <div class="row tight">
              <Button icon="left" label="Earlier" onClick={() => span && pan(span, -0.5)} />
              <Button icon="zoomOut" label="Zoom out" onClick={() => span && zoom(span, 2)} />
              <Button icon="zoomIn" label="Zoom in" onClick={() => span && zoom(span, 0.5)} />
              <Button icon="right" label="Later" onClick={() => span && pan(span, 0.5)} />
              <Button
                icon="pulse"
                pressed={view.live}
                onClick={() => change({ live: view.live ? false : undefined, start: undefined, end: undefined })}
              >
                Live
              </Button>
            </div>
          </div>
          <Await from={plot}>
            {(data) =>
              asTable ? (
                <ReadingTable key={String([view.range, view.fixed?.start, view.fixed?.end])} series={view.series} span={data.span} />
              ) : (
                body(data)
              )
            }
          </Await>
        </Card>
      ) : (
        <Card>
          <Empty icon="trend" title="Choose what to look at">
            <p>Numbers are drawn as lines, booleans and text as states. The address holds the view, so it can be bookmarked or shared.</p>
            {add}
            <Suggestions />
          </Empty>
        </Card>
      )}
      {dialog === "series" && <SeriesDialog chosen={view.series} onClose={() => setDialog(undefined)} />}
      {dialog === "span" && span && <SpanDialog span={span} onClose={() => setDialog(undefined)} />}
    </>
  );
}
