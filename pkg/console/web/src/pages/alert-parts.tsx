import { hour, toMs } from "../lib/format";
import { link, seriesQuery } from "../lib/route";
import type { Alert } from "../lib/types";
import { Badge } from "../ui/layout";
import { spanQuery } from "./trend/view";

const tones = { minor: "info", normal: "warn", critical: "bad" } as const;

export const Severity = ({ level }: { level: Alert["severity"] }) => <Badge tone={tones[level]}>{level}</Badge>;

/** A resolved alert leads to the hour around it, a firing one to the present. */
function evidence({ deviceName, resourceName, origin, state }: Alert) {
  if (!deviceName) return undefined;
  if (!resourceName) return link("devices", { name: deviceName });
  const span = state === "resolved" && spanQuery({ start: toMs(origin) - hour / 2, end: toMs(origin) + hour / 2 });
  return link("trend", { ...seriesQuery([{ deviceName, resourceName }]), ...span });
}

export const AlertSubject = ({ alert }: { alert: Alert }) => (
  <div>
    <b>{alert.rule}</b>{" "}
    {alert.deviceName && <a href={evidence(alert)}>{[alert.deviceName, alert.resourceName].filter(Boolean).join(" · ")}</a>}
    <small class="muted line">{alert.message}</small>
  </div>
);
