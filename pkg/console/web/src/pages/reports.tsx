import { get, now } from "../lib/api";
import { clock, count, figure, timezone, toMs, toNs, withUnits } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { change, type PageProps } from "../lib/route";
import { paletteSize, seriesColor } from "../lib/theme";
import { type Exact, isNumeric, type Page, type Series, type With } from "../lib/types";
import { Bars } from "../ui/bars";
import { Field, Search, Select, Tabs } from "../ui/controls";
import { Await, Card, Empty, Header, Notice, Table } from "../ui/layout";

const measures = {
  increase: "Consumption (counter)",
  integral: "Consumption (rate)",
  avg: "Average",
  min: "Lowest",
  max: "Highest",
  sum: "Sum",
};
type Measure = keyof typeof measures;

const maxDevices = 40;
const maxPeriods = 400;
/** How many series the list of resources is drawn from. */
const sampledSeries = 2000;

const isCounter = (series?: Series) => /(Wh|m³|m3|L)$/.test(series?.units ?? "");
const perHour = (units: string) => (units.endsWith("/h") ? units.slice(0, -2) : units && `${units}${units.endsWith("W") ? "" : "·"}h`);

interface Request {
  resource: string;
  devices: string;
  measure: Measure;
  monthly: boolean;
  from: string;
  to: string;
}

/** The days or months from one date to the other, as 2027-03-01 or 2027-03. */
function periodsOf({ from, to, monthly }: Request) {
  const periods = new Set<string>();
  for (const date = new Date(from); date <= new Date(to); date.setUTCDate(date.getUTCDate() + 1)) {
    periods.add(date.toISOString().slice(0, monthly ? 7 : 10));
    if (periods.size > maxPeriods) throw new Error(`A report can have at most ${maxPeriods} ${monthly ? "months" : "days"}.`);
  }
  if (!periods.size) throw new Error("The last day must not come before the first.");
  return [...periods];
}

async function loadReport(request: Request, signal: AbortSignal) {
  const { resource, measure, monthly } = request;
  const periods = periodsOf(request);
  const span = { start: toNs(Date.parse(`${request.from}T00:00`)), end: toNs(Date.parse(`${request.to}T24:00`)) - 1n };
  const found = await get<Page & { series: Series[] }>(
    "series/all",
    { resource, search: request.devices, ...span, limit: maxDevices },
    signal,
  );
  const device = found.series.map((s) => s.deviceName);
  const ask = async (interval?: string) =>
    device.length
      ? (await get<{ series: With<Measure>[] }>("aggregate", { device, resource, ...span, func: measure, interval, timezone }, signal))
          .series
      : [];
  const [series, totals] = await Promise.all([ask(monthly ? "1mo" : "1d"), ask()]);
  const columns = series.map((s, i) => {
    const byPeriod = new Map(s.time.map((time, j) => [clock(toMs(time)).slice(0, monthly ? 7 : 10), s[measure][j]]));
    return {
      name: s.deviceName,
      color: seriesColor(i),
      units: measure === "integral" ? perHour(s.units) : s.units,
      values: periods.map((period): Exact | null => byPeriod.get(period) ?? null),
      total: totals.find((total) => total.deviceName === s.deviceName)?.[measure][0],
    };
  });
  return { title: `${resource}: ${measures[measure].toLowerCase()}`, periods, columns, matching: found.totalCount };
}

function Report({ title, periods, columns, matching }: Awaited<ReturnType<typeof loadReport>>) {
  if (!columns.length) return <Empty icon="reports" title="No readings in these days" />;
  return (
    <>
      {matching > paletteSize && (
        <Notice tone="info">
          {count(matching)} devices have this resource. The bars show the first {paletteSize}
          {matching > maxDevices && `, and the table the first ${maxDevices}`}. Filter the devices to compare others.
        </Notice>
      )}
      <Card title={title} aside={<span class="muted">{timezone} time</span>}>
        <Bars labels={periods} columns={columns.slice(0, paletteSize)} />
      </Card>
      <Card>
        <Table head={["Period", ...columns.map(({ name, units }) => `>${withUnits(name, units && `(${units})`)}`)]}>
          <tr class="total">
            <th>Whole range</th>
            {columns.map(({ name, total }) => (
              <td key={name} class="number">
                {figure(total)}
              </td>
            ))}
          </tr>
          {periods
            .map((period, i) => (
              <tr key={period}>
                <td class="time">{period}</td>
                {columns.map(({ name, values }) => (
                  <td key={name} class="number">
                    {figure(values[i])}
                  </td>
                ))}
              </tr>
            ))
            .reverse()}
        </Table>
      </Card>
    </>
  );
}

/** The usual range is the two weeks, or the twelve months, up to the series' last reading. */
function requestOf(params: URLSearchParams, known: Series[]): Request {
  const resource = params.get("resource") ?? (known.find(isCounter) ?? known[0])?.resourceName ?? "";
  const series = known.filter((s) => s.resourceName === resource);
  const monthly = params.get("by") === "month";
  const last = new Date(Math.min(now(), Math.max(...series.map((s) => toMs(s.last)), series.length ? -Infinity : now())));
  const first = monthly
    ? new Date(last.getFullYear(), last.getMonth() - 11)
    : new Date(last.getFullYear(), last.getMonth(), last.getDate() - 13);
  const asked = params.get("measure") ?? "";
  return {
    resource,
    monthly,
    devices: params.get("devices") ?? "",
    measure: Object.hasOwn(measures, asked) ? (asked as Measure) : isCounter(series[0]) ? "increase" : "avg",
    from: params.get("from") ?? clock(first.getTime()).slice(0, 10),
    to: params.get("to") ?? clock(last.getTime()).slice(0, 10),
  };
}

function Chooser({ params, known }: PageProps & { known: Series[] }) {
  const request = requestOf(params, known);
  const report = useLoad((signal) => loadReport(request, signal), [request]);
  const resources = [...new Set([request.resource, ...known.map((s) => s.resourceName)])].sort();
  const setDay = (name: string) => (date: string) => /^(19[7-9]|2[01]\d)\d-/.test(date) && change({ [name]: date }, true);
  return (
    <>
      <Card>
        <div class="fields">
          <Select
            label="Resource"
            value={request.resource}
            options={Object.fromEntries(resources.map((name) => [name, name]))}
            onChange={(resource) => change({ resource, measure: undefined })}
          />
          <Select label="Measure" value={request.measure} options={measures} onChange={(measure) => change({ measure })} />
          <Field label="First day" type="date" value={request.from} onChange={setDay("from")} />
          <Field label="Last day" type="date" value={request.to} onChange={setDay("to")} />
        </div>
      </Card>
      <Await from={report}>{(data) => <Report {...data} />}</Await>
    </>
  );
}

export function Reports({ params }: PageProps) {
  const search = params.get("devices") ?? "";
  const known = useLoad(
    async (signal) => {
      const { series } = await get<{ series: Series[] }>("series/all", { search, limit: sampledSeries }, signal);
      return series.filter((s) => isNumeric(s.valueType) || s.valueType === "Bool");
    },
    [search],
  );
  return (
    <>
      <Header title="Reports" about="Consumption and averages, compared across devices">
        <Search label="Filter devices" value={search} onChange={(devices) => change({ devices }, true)} />
        <Tabs
          label="Period"
          value={params.get("by") ?? ""}
          options={{ "": "By day", month: "By month" }}
          onChange={(by) => change({ by, from: undefined, to: undefined })}
        />
      </Header>
      <Await from={known}>
        {(series) =>
          series.length ? <Chooser params={params} known={series} /> : <Empty icon="reports" title="No numbers to report on" />
        }
      </Await>
    </>
  );
}
