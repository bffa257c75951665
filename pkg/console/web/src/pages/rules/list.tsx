import { useState } from "preact/hooks";
import { get } from "../../lib/api";
import { count, second } from "../../lib/format";
import { useLoad } from "../../lib/hooks";
import { Button, Field, Select } from "../../ui/controls";
import { Dialog } from "../../ui/dialog";
import { Await, Card, Empty, Header, Table } from "../../ui/layout";
import { DryRun } from "./dry-run";
import { Editor, type FormProps, type Kind, type Named, pruned, RuleName, useRuleControls } from "./shared";

type Transform = Partial<Record<"value" | "units" | "resource", string>>;

interface Rule extends Named {
  when?: string;
  schema?: unknown;
  check?: string;
  onFail?: string;
  set?: Transform;
  derive?: Transform;
}

type Counts = Record<"matched" | "passed" | "failed" | "errors", number> & { lastError?: string };

const kind: Kind = { route: "rule", noun: "rule", needs: "admin" };
const failures: Record<string, string> = { flag: "Flag the reading", drop: "Drop the reading", deadletter: "Make it a dead letter" };

function TransformFields({ name, title, draft, update }: FormProps<Rule> & { name: "set" | "derive"; title: string }) {
  const field = (part: keyof Transform, example: string) => (
    <Field
      label={`${title} ${part}`}
      code
      example={example}
      value={draft[name]?.[part]}
      onChange={(text) => {
        const transform = pruned({ ...draft[name], [part]: text });
        update({ [name]: Object.keys(transform).length ? transform : undefined });
      }}
    />
  );
  return (
    <div class="fields">
      {field("value", name === "set" ? "(value - 32) / 1.8" : "value * 3.6")}
      {field("units", name === "set" ? "'°C'" : "'km/h'")}
      {field("resource", "'a name'")}
    </div>
  );
}

const RuleForm = ({ draft, update }: FormProps<Rule>) => (
  <>
    <Field label="Only when" code example="always" value={draft.when} onChange={(when) => update({ when })} />
    <h3>Check the reading</h3>
    <div class="fields">
      <Field
        label="Check"
        code
        example="value >= 0 && value <= 100"
        value={draft.check}
        onChange={(check) => update(check || draft.schema ? { check } : { check, onFail: undefined })}
      />
      <Select label="If it fails" value={draft.onFail ?? "flag"} options={failures} onChange={(onFail) => update({ onFail })} />
    </div>
    <h3>Change it, or derive a new one</h3>
    <TransformFields name="set" title="Set" draft={draft} update={update} />
    <TransformFields name="derive" title="Derived" draft={draft} update={update} />
    <small class="muted">These are expressions, so text goes in single quotes. Schemas, tags, types and origins are under JSON.</small>
  </>
);

function summary({ when, schema, check, onFail = "flag", set, derive }: Rule) {
  const assignments = (transform: Transform) =>
    Object.entries(transform)
      .map(([field, value]) => (typeof value === "string" ? `${field} = ${value}` : field))
      .join(", ");
  const checks = [schema !== undefined && "it fits the schema", check].filter(Boolean).join(" and ");
  const parts = [
    when && `when ${when}`,
    checks && `${onFail} unless ${checks}`,
    set && `set ${assignments(set)}`,
    derive && `derive ${assignments(derive)}`,
  ];
  return parts.filter(Boolean).join("\n");
}

export function Rules() {
  const rules = useLoad(
    async (signal) => (await get<{ rules: (Rule & { counts: Counts })[] }>("rule/all", {}, signal)).rules,
    [],
    3 * second,
  );
  const controls = useRuleControls<Rule>(kind, rules.reload);
  const [trying, setTrying] = useState(false);
  const names = rules.data?.map((rule) => rule.name) ?? [];
  const move = (from: number, to: number) =>
    controls.call("POST", "/reorder", { names: names.toSpliced(from, 1).toSpliced(to, 0, names[from] ?? "") });
  return (
    <>
      <Header title="Rules" about="They check and change each reading before it is stored, from the top down.">
        <Button needs="operator" disabled={!names.length} onClick={() => controls.call("POST", "/reset")}>
          Reset counts
        </Button>
        <Button needs="operator" disabled={!names.length} onClick={() => setTrying(true)}>
          Dry run
        </Button>
        <Button kind="primary" icon="plus" needs={kind.needs} onClick={() => controls.edit({ name: "" })}>
          New rule
        </Button>
      </Header>
      {controls.feedback}
      <Await from={rules}>
        {(list) => (
          <Card>
            {list.length ? (
              <Table head={["On", "Rule", "Does", ">Matched", ">Passed", ">Failed", ">Errors", ""]} cards>
                {list.map(({ counts, ...rule }, i) => (
                  <tr key={rule.name}>
                    <td>{controls.toggle(rule)}</td>
                    <RuleName rule={rule} />
                    <td class="fill">
                      <code>{summary(rule)}</code>
                      {counts.lastError && <small class="flagged line">{counts.lastError}</small>}
                    </td>
                    {(["matched", "passed", "failed", "errors"] as const).map((name) => (
                      <td key={name} class="number" data-label={name}>
                        {count(counts[name])}
                      </td>
                    ))}
                    <td class="actions">
                      <Button
                        kind="quiet"
                        icon="up"
                        label={`Move ${rule.name} up`}
                        needs={kind.needs}
                        disabled={i === 0}
                        onClick={() => move(i, i - 1)}
                      />
                      <Button
                        kind="quiet"
                        icon="down"
                        label={`Move ${rule.name} down`}
                        needs={kind.needs}
                        disabled={i === list.length - 1}
                        onClick={() => move(i, i + 1)}
                      />
                      {controls.buttons(rule)}
                    </td>
                  </tr>
                ))}
              </Table>
            ) : (
              <Empty icon="rules" title="No rules">
                Readings are stored as they come. A rule can flag implausible values, convert units or derive new series.
              </Empty>
            )}
          </Card>
        )}
      </Await>
      {controls.editing && (
        <Editor
          kind={kind}
          rule={controls.editing}
          form={RuleForm}
          extra={(current) => <DryRun draft={current} />}
          onClose={controls.stopEditing}
        />
      )}
      {trying && (
        <Dialog title="Dry run" wide onClose={() => setTrying(false)}>
          <DryRun />
        </Dialog>
      )}
    </>
  );
}
