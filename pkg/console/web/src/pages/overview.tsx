import { get } from "../lib/api";
import { ago, bytes, clock, count, day, duration, plural, second } from "../lib/format";
import { useLoad, useSession } from "../lib/hooks";
import { link } from "../lib/route";
import type { Alert, Forwarder, Page, Status } from "../lib/types";
import { Await, Badge, Card, Header, Notice, type Parent, Table, type Tone } from "../ui/layout";
import { Sparkline } from "../ui/sparkline";
import { AlertSubject, Severity } from "./alert-parts";
import { concerns } from "./health";

const shownRows = 5;
/** A start often takes in a backlog, whose pace says nothing of the days to come. */
const settledSeconds = 600;

const Tile = ({ title, value, unit, tone, children }: Parent & { title: string; value: string; unit?: string; tone?: Tone }) => (
  <section class="card tile" aria-label={title}>
    <h2>{title}</h2>
    <p class={`figure ${tone ?? ""}`}>
      {value} <small>{unit}</small>
    </p>
    {children}
  </section>
);

const Facts = ({ facts }: { facts: Record<string, string> }) => (
  <dl class="facts">
    {Object.entries(facts).map(([name, value]) => (
      <div key={name}>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

function Tiles({ status: { ingest, store, bus, disk, counters, resources } }: { status: Status }) {
  const { rates } = useSession();
  const rate = rates.at(-1);
  return (
    <div class="tiles">
      <Tile
        title="Ingest rate"
        value={rate?.toLocaleString(undefined, { maximumFractionDigits: rate < 100 ? 1 : 0 }) ?? "…"}
        unit="readings/s"
      >
        <Sparkline floor={0} points={rates.map((value, i) => [i / Math.max(1, rates.length - 1), value])} />
      </Tile>
      <Tile title="Lag" value={store.lastCommit ? duration(Math.max(0, ingest.lagSeconds * second)) : "–"}>
        <p class="muted">
          {store.lastCommit ? `Last write ${ago(store.lastCommit)}` : "No write since the start"}, {count(counters.pending)} waiting
        </p>
      </Tile>
      <Tile
        title="Message bus"
        value={bus.disabled ? "Off" : bus.connected ? "Connected" : "Down"}
        tone={bus.disabled ? undefined : bus.connected ? "good" : "bad"}
      >
        <p class="muted">{bus.disabled ? "Disabled in the settings" : `${bus.type} at ${bus.address}`}</p>
      </Tile>
      <Tile
        title="Disk"
        value={`${Math.round(disk.usedPercent ?? 0)}%`}
        unit="used"
        tone={disk.full ? "bad" : disk.filling ? "warn" : undefined}
      >
        <progress max={100} value={disk.usedPercent ?? 0} aria-label="Disk use" />
        <p class="muted">
          Room for {bytes(Math.max(0, disk.roomBytes ?? 0))}
          {disk.daysLeft !== undefined && resources.uptimeSeconds > settledSeconds && `, or ${duration(disk.daysLeft * day)} at this pace`}
        </p>
      </Tile>
    </div>
  );
}

const FirstSteps = ({ status: { bus, counters } }: { status: Status }) => (
  <Card title="No data yet. What to check">
    <ol class="steps">
      <li>
        <b>The bus.</b>{" "}
        {bus.disabled ? "It is disabled by" : `${bus.address} is ${bus.connected ? "" : "not "}connected. If that is the wrong broker, see`}{" "}
        <code>{bus.disabled ? "MESSAGEBUS_DISABLED" : "MESSAGEBUS_TYPE, _HOST and _PORT"}</code>.
      </li>
      <li>
        <b>The topic.</b> {plural(counters.received, "event")} received so far. Devices must publish under <code>edgex/events/#</code>, or
        what <code>TRIGGER_SUBSCRIBETOPICS</code> says.
      </li>
      <li>
        <b>The devices.</b> A device service sends readings by itself only for devices that have auto events.
      </li>
      <li>
        <b>The messages.</b> What arrives but cannot be stored is under <a href={link("dead-letters")}>Dead letters</a>, with the reason.
      </li>
    </ol>
    <p class="muted">
      To look around with a simulated plant, run <code>app-historian demo</code>.
    </p>
  </Card>
);

function FiringAlerts({ firing }: { firing: number }) {
  const alerts = useLoad(
    (signal) => get<{ alerts: Alert[] }>("alert/all", { state: "firing", limit: shownRows }, signal),
    [firing],
    10 * second,
  );
  return (
    <Card title="Firing alerts" aside={<a href={link("alerts")}>{firing > shownRows ? `All ${count(firing)}` : "All alerts"}</a>}>
      <Await from={alerts}>
        {({ alerts }) => (
          <ul class="list">
            {alerts.map((alert) => (
              <li key={alert.id}>
                <AlertSubject alert={alert} />
                <Severity level={alert.severity} />
              </li>
            ))}
            {!alerts.length && <li class="muted">Nothing is firing.</li>}
          </ul>
        )}
      </Await>
    </Card>
  );
}

function OfflineDevices() {
  type Answer = Page & { devices: { name: string; lastSeen: bigint }[] };
  const load = async (signal: AbortSignal) => {
    const all = await get<Answer>("device/all", { limit: 0 }, signal);
    return { devices: all.totalCount, answer: await get<Answer>("device/all", { online: false, limit: shownRows }, signal) };
  };
  const offline = useLoad(load, [], 10 * second);
  return (
    <Card title="Devices" aside={<a href={link("devices")}>All devices</a>}>
      <Await from={offline}>
        {({ devices, answer }) => (
          <ul class="list">
            <li>
              <p class="figure">
                {count(Math.max(0, devices - answer.totalCount))} <small>of {count(devices)} online</small>
              </p>
              <progress max={Math.max(1, devices)} value={devices - answer.totalCount} aria-label="Devices online" />
            </li>
            {answer.devices.map(({ name, lastSeen }) => (
              <li key={name}>
                <a href={link("devices", { name })}>{name}</a>
                <Badge tone="warn">{Number(lastSeen) ? `last seen ${ago(Number(lastSeen) / 1e6)}` : "never seen"}</Badge>
              </li>
            ))}
          </ul>
        )}
      </Await>
    </Card>
  );
}

const Forwarders = ({ forwarders }: { forwarders: Forwarder[] }) => (
  <Card title="Forwarders">
    <Table head={["Name", "Target", "State", ">Backlog", ">Behind by", ">Set aside", ">Lost to retention"]}>
      {forwarders.map((f) => (
        <tr key={f.name}>
          <th>{f.name}</th>
          <td>{f.address}</td>
          <td>
            <Badge tone={f.state === "running" ? "good" : "warn"}>{f.state}</Badge>
          </td>
          <td class="number">{plural(f.backlog, "event")}</td>
          <td class="number">{f.backlog ? duration(f.lagSeconds * second) : "–"}</td>
          <td class="number">{count(f.setAside)}</td>
          <td class="number">{count(f.gapEvents)}</td>
        </tr>
      ))}
    </Table>
  </Card>
);

const Outages = ({ outages }: Pick<Status["bus"], "outages">) => (
  <Card title="Bus outages">
    <Table head={["Began", "Lasted", "Cause"]}>
      {outages.toReversed().map(({ start, end, cause }) => (
        <tr key={start}>
          <td class="time">{clock(start)}</td>
          <td>{end ? duration(Date.parse(end) - Date.parse(start)) : <Badge tone="bad">ongoing</Badge>}</td>
          <td>{cause}</td>
        </tr>
      ))}
    </Table>
  </Card>
);

function Totals({ status: { store, counters, retention, resources } }: { status: Status }) {
  const limits = [retention.maxAgeSeconds && duration(retention.maxAgeSeconds * second), retention.maxSize && bytes(retention.maxSize)];
  return (
    <>
      <Card title="Store">
        <Facts
          facts={{
            Readings: count(store.readings),
            Series: count(store.series),
            Size: bytes(store.bytes),
            Keeps: limits.filter(Boolean).join(", at most ") || "Everything",
            Memory: bytes(resources.memoryBytes),
            "Running for": duration(resources.uptimeSeconds * second),
          }}
        />
      </Card>
      <Card title="Events since the start">
        <Facts
          facts={{
            Received: count(counters.received),
            Stored: count(counters.stored),
            Duplicates: count(counters.duplicates),
            "Dropped by a rule": count(counters.droppedByRule),
            "Dead letters": count(counters.deadLetters),
            "Refused or returned": count(counters.refused + counters.returned),
          }}
        />
      </Card>
    </>
  );
}

function Verdict({ status }: { status: Status }) {
  const found = concerns(status);
  if (!found.length && status.store.readings) {
    return status.store.lastCommit ? (
      <Notice tone="good">Data is flowing, and is safe on disk.</Notice>
    ) : (
      <Notice tone="info">Waiting for the first event since the start.</Notice>
    );
  }
  return found.map(({ tone, text, href }, i) => (
    <Notice key={i} tone={tone}>
      {text} {href && <a href={href}>Take a look</a>}
    </Notice>
  ));
}

export function Overview() {
  const { status: loaded } = useSession();
  return (
    <>
      <Header title="Overview" />
      <Await from={loaded}>
        {(status) => (
          <>
            {!loaded.error && <Verdict status={status} />}
            {!status.store.readings && <FirstSteps status={status} />}
            <Tiles status={status} />
            <div class="columns">
              {status.alerts && <FiringAlerts firing={status.alerts.firing} />}
              <OfflineDevices />
              <Totals status={status} />
            </div>
            {!!status.forwarders?.length && <Forwarders forwarders={status.forwarders} />}
            {status.bus.outages.length > 0 && <Outages outages={status.bus.outages} />}
          </>
        )}
      </Await>
    </>
  );
}
