import { useState } from "preact/hooks";
import { get } from "../../lib/api";
import { clock, count } from "../../lib/format";
import { useLoad } from "../../lib/hooks";
import type { Page, Series, SeriesName } from "../../lib/types";
import { Check, Field, Search } from "../../ui/controls";
import { Dialog } from "../../ui/dialog";
import { Await } from "../../ui/layout";
import { keyOf, maxSeries, nameOf, type Span, showSeries, showSpan } from "./view";

const listed = 100;

export function SeriesDialog({ chosen, onClose }: { chosen: SeriesName[]; onClose: () => void }) {
  const [search, setSearch] = useState("");
  const found = useLoad((signal) => get<Page & { series: Series[] }>("series/all", { search, limit: listed }, signal), [search]);
  return (
    <Dialog title="Choose series" onClose={onClose}>
      <Search label="Search devices and resources" value={search} onChange={setSearch} />
      <Await from={found}>
        {({ series, totalCount }) => (
          <ul class="list choices">
            {series.map((s) => {
              const others = chosen.filter((c) => keyOf(c) !== keyOf(s));
              return (
                <li key={keyOf(s)}>
                  <Check
                    checked={others.length < chosen.length}
                    disabled={others.length === maxSeries}
                    onChange={(on) => showSeries(on ? [...others, s] : others)}
                  >
                    {nameOf(s)}
                  </Check>
                  <span class="muted">{s.units || s.valueType}</span>
                </li>
              );
            })}
            {!totalCount && <li class="muted">No series matches.</li>}
            {totalCount > listed && <li class="muted">Search to find the other {count(totalCount - listed)}.</li>}
          </ul>
        )}
      </Await>
      <p class="muted">
        {chosen.length} of at most {maxSeries} chosen
      </p>
    </Dialog>
  );
}

export function SpanDialog({ span, onClose }: { span: Span; onClose: () => void }) {
  const [start, setStart] = useState(clock(span.start).replace(" ", "T"));
  const [end, setEnd] = useState(clock(span.end).replace(" ", "T"));

  function show() {
    if (Date.parse(start) >= Date.parse(end)) throw new Error("The end must come after the start.");
    showSpan({ start: Date.parse(start), end: Date.parse(end) });
  }

  return (
    <Dialog title="Custom range" verb="Show" onSubmit={show} onClose={onClose}>
      <div class="fields">
        <Field label="From" type="datetime-local" required value={start} onChange={setStart} />
        <Field label="To" type="datetime-local" required value={end} onChange={setEnd} />
      </div>
    </Dialog>
  );
}
