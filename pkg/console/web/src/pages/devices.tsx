import { get, type Query } from "../lib/api";
import { ago, duration, hour, instant, plural, second, toMs, toNs } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { change, link, offsetOf, type PageProps, seriesQuery } from "../lib/route";
import { type Exact, isNumeric, type Page, type Reading, type With } from "../lib/types";
import { Search, Tabs } from "../ui/controls";
import { Await, Badge, Card, Empty, Header, Pager } from "../ui/layout";
import { Sparkline } from "../ui/sparkline";
import { Value } from "../ui/value";
import { maxSeries } from "./trend/view";

interface Device {
  name: string;
  lastSeen: Exact;
  online: boolean;
  interval: Exact;
  adminState?: string;
  deleted?: boolean;
}

const devicesOnPage = 24;
const valuesOnCard = 4;
const valuesOnPage = 30;
const sparkPoints = 60;
const refresh = 5 * second;

/** A device's newest readings, and the recent course of those that are numbers. */
async function loadValues(device: Device, query: Query, signal: AbortSignal) {
  const latest = await get<Page & { readings: Reading[] }>("reading/latest", { ...query, device: device.name }, signal);
  const resource = latest.readings.filter((r) => isNumeric(r.valueType) || r.valueType === "Bool").map((r) => r.resourceName);
  const span = Math.max(hour, sparkPoints * toMs(device.interval));
  const start = Math.max(0, toMs(device.lastSeen) - span);
  const course = { device: device.name, resource, start: toNs(start), end: device.lastSeen, points: sparkPoints, func: "avg" };
  const { series } = resource.length ? await get<{ series: With<"avg">[] }>("aggregate", course, signal) : { series: [] };
  const lines = new Map(
    series.map(({ resourceName, time, avg, gaps }) => [
      resourceName,
      time.flatMap((at, i): ([number, number] | null)[] => [
        ...(gaps?.some((gap) => gap.end === at) ? [null] : []),
        avg[i] === null ? null : [(toMs(at) - start) / span, Number(avg[i])],
      ]),
    ]),
  );
  return { ...latest, lines };
}

const Values = ({ readings, lines, brief }: Awaited<ReturnType<typeof loadValues>> & { brief?: boolean }) => (
  <ul class={brief ? "values" : "values full"}>
    {readings.map((reading) => {
      const line = lines.get(reading.resourceName);
      return (
        <li key={reading.resourceName}>
          <a href={link("trend", seriesQuery([reading]))} title={reading.resourceName}>
            {reading.resourceName}
          </a>
          {line ? <Sparkline points={line} /> : <span />}
          <Value reading={reading} brief={brief} />
          {!brief && <span class="muted time">{instant(reading.origin)}</span>}
        </li>
      );
    })}
  </ul>
);

function State({ device }: { device: Device }) {
  if (device.deleted) return <Badge>deleted</Badge>;
  if (device.adminState === "LOCKED") return <Badge>locked</Badge>;
  return <Badge tone={device.online ? "good" : "warn"}>{device.online ? "online" : "offline"}</Badge>;
}

const seen = (device: Device) => (Number(device.lastSeen) ? `Seen ${ago(toMs(device.lastSeen))}` : "Never seen");

/** The values are fetched again only when the device has reported. */
const useValues = (device: Device, query: Query) =>
  useLoad((signal) => loadValues(device, query, signal), [device.name, String(device.lastSeen), query]);

function DeviceCard({ device }: { device: Device }) {
  const values = useValues(device, { limit: valuesOnCard });
  const href = link("devices", { name: device.name });
  const more = (values.data?.totalCount ?? 0) - valuesOnCard;
  return (
    <Card title={<a href={href}>{device.name}</a>} aside={<State device={device} />}>
      <Await from={{ ...values, stale: false }}>{(data) => <Values {...data} brief />}</Await>
      <footer class="muted">
        <span>{seen(device)}</span>
        {more > 0 && <a href={href}>{more} more</a>}
      </footer>
    </Card>
  );
}

function DeviceValues({ device, params }: PageProps & { device: Device }) {
  const [search, offset] = [params.get("search") ?? "", offsetOf(params)];
  const values = useValues(device, { search, offset, limit: valuesOnPage });
  const usually = device.interval ? `, and usually every ${duration(toMs(device.interval))}` : "";
  return (
    <>
      <Header
        title={device.name}
        about={
          <>
            <State device={device} /> {seen(device) + usually}
          </>
        }
      >
        <Search label="Search resources" value={search} onChange={(search) => change({ search, offset: undefined }, true)} />
        <a class="button" href={link("trend", seriesQuery(values.data?.readings.slice(0, maxSeries) ?? []))}>
          Show trend
        </a>
      </Header>
      <Await from={{ ...values, stale: false }}>
        {(data) => (
          <>
            <Card>{data.totalCount ? <Values {...data} /> : <Empty icon="devices" title="No resource matches" />}</Card>
            <Pager offset={offset} size={valuesOnPage} total={data.totalCount} />
          </>
        )}
      </Await>
    </>
  );
}

const useDevices = (query: Query) => useLoad((signal) => get<Page & { devices: Device[] }>("device/all", query, signal), [query], refresh);

const OneDevice = ({ name, params }: PageProps & { name: string }) => (
  <Await from={useDevices({ device: name })}>
    {({ devices: [device] }) =>
      device ? <DeviceValues device={device} params={params} /> : <Empty icon="devices" title={`No device is named ${name}`} />
    }
  </Await>
);

function AllDevices({ params }: PageProps) {
  const [search, online, offset] = [params.get("search") ?? "", params.get("online") ?? "", offsetOf(params)];
  const devices = useDevices({ search, online, offset, limit: devicesOnPage });
  return (
    <>
      <Header title="Devices" about={devices.data && plural(devices.data.totalCount, "device")}>
        <Search label="Search devices" value={search} onChange={(search) => change({ search, offset: undefined }, true)} />
        <Tabs
          label="State"
          value={online}
          options={{ "": "All", true: "Online", false: "Offline" }}
          onChange={(online) => change({ online, offset: undefined })}
        />
      </Header>
      <Await from={devices}>
        {({ devices, totalCount }) => (
          <>
            <div class="devices">
              {devices.map((device) => (
                <DeviceCard key={device.name} device={device} />
              ))}
            </div>
            {!totalCount && (
              <Empty icon="devices" title={search || online ? "No device matches" : "No devices yet"}>
                A device appears here with its first reading.
              </Empty>
            )}
            <Pager offset={offset} size={devicesOnPage} total={totalCount} />
          </>
        )}
      </Await>
    </>
  );
}

export function Devices({ params }: PageProps) {
  const name = params.get("name");
  return name ? <OneDevice key={name} name={name} params={params} /> : <AllDevices params={params} />;
}
