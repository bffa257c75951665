import { useState } from "preact/hooks";
import { get, send } from "../lib/api";
import { ago, clock, duration, second } from "../lib/format";
import { useLoad, useSession } from "../lib/hooks";
import { change, offsetOf, type PageProps } from "../lib/route";
import type { Alert, Page } from "../lib/types";
import { Button, Field, Tabs } from "../ui/controls";
import { Dialog } from "../ui/dialog";
import { Await, Card, Empty, Header, Pager, Table } from "../ui/layout";
import { AlertSubject, Severity } from "./alert-parts";
import { AlertRules } from "./rules/alert-rules";

const alertsOnPage = 25;

function Acknowledge({ alert, onClose }: { alert: Alert; onClose: () => void }) {
  const [comment, setComment] = useState("");
  return (
    <Dialog
      title="Acknowledge the alert"
      verb="Acknowledge"
      onSubmit={() => send("POST", `alert/id/${alert.id}/acknowledge`, { comment })}
      onClose={onClose}
    >
      <AlertSubject alert={alert} />
      <Field label="Comment" hint="Reminders end. The alert fires until its cause is gone." value={comment} onChange={setComment} />
    </Dialog>
  );
}

function AlertList({ state, offset }: { state: Alert["state"]; offset: number }) {
  const { status } = useSession();
  const alerts = useLoad(
    (signal) => get<Page & { alerts: Alert[] }>("alert/all", { state, offset, limit: alertsOnPage }, signal),
    [offset],
    3 * second,
  );
  const [acknowledging, setAcknowledging] = useState<Alert>();

  function done() {
    setAcknowledging(undefined);
    alerts.reload();
    status.reload();
  }

  const row = (alert: Alert) => (
    <tr key={alert.id}>
      <td>
        <Severity level={alert.severity} />
      </td>
      <td class="fill">
        <AlertSubject alert={alert} />
      </td>
      <td class="time">
        {clock(alert.firedAt)}
        <small class="muted line">
          {alert.resolvedAt ? `lasted ${duration(Date.parse(alert.resolvedAt) - Date.parse(alert.firedAt))}` : ago(alert.firedAt)}
        </small>
      </td>
      <td class="note">
        {alert.acknowledgedAt ? (
          <>
            Acknowledged {ago(alert.acknowledgedAt)}
            <small class="muted line">{alert.comment}</small>
          </>
        ) : (
          state === "firing" && (
            <Button needs="operator" onClick={() => setAcknowledging(alert)}>
              Acknowledge
            </Button>
          )
        )}
      </td>
    </tr>
  );

  return (
    <>
      <Await from={alerts}>
        {({ alerts, totalCount }) => (
          <Card>
            {totalCount ? (
              <Table head={["Severity", "Alert", "Fired", ""]} cards>
                {alerts.map(row)}
              </Table>
            ) : (
              <Empty icon="good" title={state === "firing" ? "Nothing is firing" : "No alert has resolved yet"} />
            )}
            <Pager offset={offset} size={alertsOnPage} total={totalCount} />
          </Card>
        )}
      </Await>
      {acknowledging && <Acknowledge alert={acknowledging} onClose={done} />}
    </>
  );
}

export function Alerts({ params }: PageProps) {
  const tab = params.get("tab") ?? "";
  return (
    <>
      <Header title="Alerts">
        <Tabs
          label="Show"
          value={tab}
          options={{ "": "Firing", history: "History", rules: "Alert rules" }}
          onChange={(tab) => change({ tab, offset: undefined })}
        />
      </Header>
      {tab === "rules" ? <AlertRules /> : <AlertList key={tab} state={tab ? "resolved" : "firing"} offset={offsetOf(params)} />}
    </>
  );
}
