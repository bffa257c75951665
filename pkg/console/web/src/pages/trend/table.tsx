import { useState } from "preact/hooks";
import { get, toJSON } from "../../lib/api";
import { instant, plural } from "../../lib/format";
import { useLoad } from "../../lib/hooks";
import { seriesQuery } from "../../lib/route";
import type { Page, Reading, SeriesName } from "../../lib/types";
import { Button, Tabs } from "../../ui/controls";
import { Await, Empty, Table } from "../../ui/layout";
import { Value } from "../../ui/value";
import { keyOf, nameOf, type Span, spanQuery } from "./view";

const rowsOnPage = 25;

function Readings({ series, span }: { series: SeriesName; span: Span }) {
  // Older pages keep the span that they were opened with, while a live one moves on.
  const [older, setOlder] = useState<{ cursor: string; span: Span }[]>([]);
  const at = older.at(-1) ?? { cursor: undefined, span };
  const query = { ...seriesQuery([series]), ...spanQuery(at.span), limit: rowsOnPage, cursor: at.cursor };
  const page = useLoad((signal) => get<Page & { readings: Reading[] }>("reading", query, signal), [at]);
  return (
    <Await from={{ ...page, stale: false }}>
      {({ readings, totalCount, next }) =>
        totalCount ? (
          <>
            <Table head={["Time", "Value"]} cards>
              {readings.map((reading, i) => (
                <tr key={i}>
                  <td class="time">{instant(reading.origin)}</td>
                  <td class="fill">
                    <Value reading={reading} />
                    {reading.original && <small class="muted"> Before the rules: {toJSON(reading.original)}</small>}
                  </td>
                </tr>
              ))}
            </Table>
            <div class="row end">
              <span class="muted">{plural(totalCount, "reading")}</span>
              <Button disabled={!older.length} onClick={() => setOlder(older.slice(0, -1))}>
                Newer
              </Button>
              <Button disabled={!next} onClick={() => setOlder([...older, { cursor: next ?? "", span: at.span }])}>
                Older
              </Button>
            </div>
          </>
        ) : (
          <Empty icon="trend" title="No readings in this range" />
        )
      }
    </Await>
  );
}

/** The readings themselves, newest first, a series at a time. */
export function ReadingTable({ series, span }: { series: SeriesName[]; span: Span }) {
  const [chosen, setChosen] = useState<string>();
  const shown = series.find((s) => keyOf(s) === chosen) ?? series[0];
  if (!shown) return null;
  const options = Object.fromEntries(series.map((s) => [keyOf(s), nameOf(s)]));
  return (
    <>
      <Tabs label="Series" value={keyOf(shown)} options={options} onChange={setChosen} />
      <Readings key={keyOf(shown)} series={shown} span={span} />
    </>
  );
}
