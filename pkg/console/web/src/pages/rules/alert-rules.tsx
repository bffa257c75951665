import { useState } from "preact/hooks";
import { get, path, send } from "../../lib/api";
import { ago, count, second } from "../../lib/format";
import { useAction, useLoad } from "../../lib/hooks";
import type { Alert } from "../../lib/types";
import { Button, Check, Field, Select } from "../../ui/controls";
import { Await, Badge, Card, Empty, Failure, Notice, Table } from "../../ui/layout";
import { Severity } from "../alert-parts";
import { Editor, type FormProps, type Kind, type Named, RuleName, useRuleControls } from "./shared";

/** A limit is text while what is typed is not yet a number. */
type Band = { limit: number | string; direction?: string };

interface AlertRule extends Named {
  severity?: Alert["severity"];
  when?: string;
  clear?: string;
  rate?: Band & { per: string };
  deviation?: Band & { window: string; unit?: string };
  silent?: string;
  for?: string;
  remind?: string;
  channels?: string[];
}

interface Channel {
  name: string;
  type: string;
  waiting: number;
  sent: number;
  lastSent?: string;
  error?: string;
}

const kind: Kind = { route: "alertrule", noun: "alert rule", needs: "operator" };
const conditions = {
  when: "An expression holds",
  rate: "The value changes too fast",
  deviation: "The value leaves its recent mean",
  silent: "Nothing arrives",
};
const blank = { when: "", rate: { limit: "", per: "1m" }, deviation: { limit: "", window: "1h" }, silent: "10m" };
const directions = { both: "Up or down", up: "Up", down: "Down" };

const conditionOf = (rule: AlertRule) => (["rate", "deviation", "silent"] as const).find((name) => rule[name] !== undefined) ?? "when";

function BandFields({ band, onChange }: { band: Band; onChange: (changes: Partial<Band>) => void }) {
  const [typed, setTyped] = useState(String(band.limit));
  function setLimit(text: string) {
    setTyped(text);
    onChange({ limit: text.trim() && Number.isFinite(Number(text)) ? Number(text) : text });
  }
  return (
    <>
      <Select label="Direction" value={band.direction ?? "both"} options={directions} onChange={(direction) => onChange({ direction })} />
      <Field label="By more than" required value={typed} onChange={setLimit} />
    </>
  );
}

function ConditionFields({ draft: { when, clear, rate, deviation, silent }, update }: FormProps<AlertRule>) {
  if (rate) {
    return (
      <>
        <BandFields key="rate" band={rate} onChange={(changes) => update({ rate: { ...rate, ...changes } })} />
        <Field label="Per" required value={rate.per} onChange={(per) => update({ rate: { ...rate, per } })} />
      </>
    );
  }
  if (deviation) {
    const set = (changes: Partial<typeof deviation>) => update({ deviation: { ...deviation, ...changes } });
    const units = { value: "The value's units", percent: "Percent", sigma: "Standard deviations" };
    return (
      <>
        <BandFields key="deviation" band={deviation} onChange={set} />
        <Select label="In" value={deviation.unit ?? "value"} options={units} onChange={(unit) => set({ unit })} />
        <Field label="Mean over" required value={deviation.window} onChange={(window) => set({ window })} />
      </>
    );
  }
  if (silent !== undefined) return <Field label="Silent for" required value={silent} onChange={(silent) => update({ silent })} />;
  return (
    <>
      <Field label="Expression" required code example="value > 250" value={when} onChange={(when) => update({ when })} />
      <Field label="Clears when" code example="it no longer holds" value={clear} onChange={(clear) => update({ clear })} />
    </>
  );
}

function AlertRuleForm({ draft, update, channels }: FormProps<AlertRule> & { channels: string[] }) {
  const told = draft.channels ?? channels;
  const choose = (name: string) =>
    update({
      when: undefined,
      clear: undefined,
      rate: undefined,
      deviation: undefined,
      silent: undefined,
      [name]: blank[name as keyof typeof blank],
    });
  return (
    <>
      <Select label="Fires when" value={conditionOf(draft)} options={conditions} onChange={choose} />
      <div class="fields">
        <ConditionFields draft={draft} update={update} />
      </div>
      <div class="fields">
        <Field label="Must hold for" example="no time, or such as 5m" value={draft.for} onChange={(text) => update({ for: text })} />
        <Field label="Remind every" example="never, or such as 1h" value={draft.remind} onChange={(remind) => update({ remind })} />
        <Select
          label="Severity"
          value={draft.severity ?? "normal"}
          options={{ minor: "Minor", normal: "Normal", critical: "Critical" }}
          onChange={(severity) => update({ severity: severity as Alert["severity"] })}
        />
      </div>
      {channels.length > 0 && (
        <div class="row">
          <span class="muted">Tell</span>
          {channels.map((name) => (
            <Check
              key={name}
              checked={told.includes(name)}
              onChange={(on) => update({ channels: on ? [...told, name] : told.filter((other) => other !== name) })}
            >
              {name}
            </Check>
          ))}
        </div>
      )}
    </>
  );
}

function summary({ when, clear, rate, deviation, silent, for: hold }: AlertRule) {
  const moves = ({ direction, limit }: Band) => `${{ up: "rises", down: "falls" }[direction ?? ""] ?? "moves"} over ${limit}`;
  const unit = deviation?.unit === "value" ? undefined : deviation?.unit;
  const parts = [
    when,
    rate && `${moves(rate)} per ${rate.per}`,
    deviation && [moves(deviation), unit, `from its ${deviation.window} mean`].filter(Boolean).join(" "),
    silent && `silent for ${silent}`,
    hold && `for ${hold}`,
    clear && `until ${clear}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function Channels({ channels }: { channels: Channel[] }) {
  const [tested, setTested] = useState<string>();
  const action = useAction();

  async function test(name: string) {
    setTested(undefined);
    await send("POST", path`channel/name/${name}/test`);
    setTested(name);
  }

  return (
    <Card title="Channels">
      {channels.length ? (
        <Table head={["Channel", "State", ">Waiting", ">Sent", ""]} cards>
          {channels.map(({ name, type, waiting, sent, lastSent, error }) => (
            <tr key={name}>
              <th>
                {name}
                <small class="muted line">{type}</small>
              </th>
              <td class="fill">
                {error ? <span class="flagged">{error}</span> : lastSent ? `Last sent ${ago(lastSent)}` : "Nothing sent since the start"}
              </td>
              <td class="number" data-label="waiting">
                {count(waiting)}
              </td>
              <td class="number" data-label="sent">
                {count(sent)}
              </td>
              <td class="actions">
                <Button needs="operator" disabled={action.busy} onClick={() => action.run(() => test(name))}>
                  Send a test
                </Button>
              </td>
            </tr>
          ))}
        </Table>
      ) : (
        <p class="muted">
          Alerts show only here. To get them by webhook, email or EdgeX notification, add a channel under <code>Historian.Channels</code> in
          the settings.
        </p>
      )}
      <Failure error={action.error} />
      {tested && <Notice tone="good">The test notice reached {tested}.</Notice>}
    </Card>
  );
}

export function AlertRules() {
  type Listed = AlertRule & { status: { watching: number; firing: number; lastError?: string } };
  const rules = useLoad(async (signal) => (await get<{ alertRules: Listed[] }>("alertrule/all", {}, signal)).alertRules, [], 3 * second);
  const channels = useLoad(async (signal) => (await get<{ channels: Channel[] }>("channel/all", {}, signal)).channels, [], 5 * second);
  const controls = useRuleControls<AlertRule>(kind, rules.reload);
  const choices = channels.data?.filter(({ type }) => type && type !== "bus").map(({ name }) => name) ?? [];
  const add = (
    <Button kind="primary" icon="plus" needs={kind.needs} onClick={() => controls.edit({ name: "" })}>
      New alert rule
    </Button>
  );
  return (
    <>
      {controls.feedback}
      <Card title="Alert rules" aside={add}>
        <Await from={rules}>
          {(list) =>
            list.length ? (
              <Table head={["On", "Rule", "Fires when", "Severity", ">Watching", ">Firing", ""]} cards>
                {list.map(({ status, ...rule }) => (
                  <tr key={rule.name}>
                    <td>{controls.toggle(rule)}</td>
                    <RuleName rule={rule} />
                    <td class="fill">
                      <code>{summary(rule)}</code>
                      {status.lastError && <small class="flagged line">{status.lastError}</small>}
                    </td>
                    <td>
                      <Severity level={rule.severity ?? "normal"} />
                    </td>
                    <td class="number" data-label="watched">
                      {count(status.watching)}
                    </td>
                    <td class="number" data-label="firing">
                      {status.firing ? <Badge tone="bad">{count(status.firing)}</Badge> : 0}
                    </td>
                    <td class="actions">{controls.buttons(rule)}</td>
                  </tr>
                ))}
              </Table>
            ) : (
              <Empty icon="alerts" title="No alert rules">
                The built-in alerts, such as for a bus that is down or a disk that fills, need none.
              </Empty>
            )
          }
        </Await>
      </Card>
      <Await from={channels}>{(list) => <Channels channels={list} />}</Await>
      {controls.editing && (
        <Editor
          kind={kind}
          rule={controls.editing}
          form={(props) => <AlertRuleForm {...props} channels={choices} />}
          onClose={controls.stopEditing}
        />
      )}
    </>
  );
}
