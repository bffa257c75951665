// What the status means for an operator.

import { now } from "../lib/api";
import { ago, bytes, minute, plural } from "../lib/format";
import { link } from "../lib/route";
import type { Status } from "../lib/types";

export interface Concern {
  tone: "warn" | "bad";
  text: string;
  href?: string;
}

const quietAfter = 5 * minute;

/** Everything that needs attention, the worst first. */
export function concerns({ bus, disk, ingest, counters, store, retention, settings, forwarders, resources }: Status) {
  const found: Concern[] = [];
  const bad = (text: string) => found.push({ tone: "bad", text });
  const warn = (text: string, href?: string) => found.push({ tone: "warn", text, href });

  const outage = bus.outages.at(-1);
  if (disk.full) bad("The disk is full, and new events are refused. Free some space, or set a retention limit.");
  else if (ingest.stalled) bad("Events are arriving, but cannot be written. The service's log has the cause.");
  if (!bus.disabled && !bus.connected)
    bad(`The message bus at ${bus.address} is not connected${outage ? `: ${outage.lastError ?? outage.cause}` : "."}`);
  if (counters.shed) bad(`${plural(counters.shed, "event")} came faster than the disk could take, and the bus will not send them again.`);

  const quietSince = store.lastCommit ? Date.parse(store.lastCommit) : now() - resources.uptimeSeconds * 1000;
  if (store.readings && now() - quietSince > quietAfter) warn(`Nothing new has been stored since ${ago(quietSince)}.`, link("devices"));
  if (disk.filling && !disk.full) warn(`The disk is ${disk.usedPercent}% full, with room for ${bytes(disk.roomBytes ?? 0)} more.`);
  if (retention.error) warn(`Old data is not being removed: ${retention.error}`);
  for (const { name, state, lastError } of forwarders ?? [])
    if (state === "retrying") warn(`The forwarder ${name} cannot send: ${lastError}`);
  if (ingest.deadLettersKept) warn(`${plural(ingest.deadLettersKept, "message")} could not be stored.`, link("dead-letters"));
  for (const { deviceName, unit } of ingest.oddClocks?.slice(0, 3) ?? [])
    warn(`${deviceName} stamps its readings in ${unit}, not nanoseconds.`);
  if (settings?.refused) warn(`The changed settings are not in force: ${settings.refused}`);
  if (settings?.restartNeeded?.length) warn(`These settings wait for a restart: ${settings.restartNeeded.join(", ")}.`);
  return found;
}
