import { useState } from "preact/hooks";
import { get, send, toJSON } from "../../lib/api";
import { plural } from "../../lib/format";
import { useAction } from "../../lib/hooks";
import type { Reading } from "../../lib/types";
import { Button, Field } from "../../ui/controls";
import { Badge, Failure, Notice, Table, type Tone } from "../../ui/layout";
import { Value } from "../../ui/value";
import { type Named, parseObject } from "./shared";

interface Outcome {
  steps: { rule: string; result: string; action: string; message: string; before: Reading; after: Reading }[];
  event: { readings?: Reading[] };
  dropped: Reading[];
  deadLettered: Reading[];
}

const tones: Record<string, Tone> = { passed: "good", failed: "warn", error: "bad" };

/** An event with the newest readings of a device that the rule may match, as they were before any rule. */
async function sampleFor(rule?: Named) {
  const search = [rule?.device, rule?.resource].join(" ").replaceAll("*", " ");
  const [match] = (await get<{ readings: (Reading & { profileName: string })[] }>("reading/latest", { search, limit: 1 })).readings;
  const stored = match && (await get<{ readings: Reading[] }>("reading/latest", { device: match.deviceName, limit: 20 })).readings;
  const readings = stored?.flatMap((reading) => {
    const { resourceName, valueType, value, objectValue, units } = { ...reading, ...reading.original };
    return reading.binaryValue ? [] : [{ resourceName, valueType, value, objectValue, units }];
  }) ?? [{ resourceName: "temp", valueType: "Float64", value: "21.5" }];
  const head = `"deviceName": ${toJSON(match?.deviceName ?? "device-1")}, "profileName": ${toJSON(match?.profileName ?? "profile")}`;
  return `{${head}, "readings": [\n${readings.map((reading) => `  ${toJSON(reading)}`).join(",\n")}\n]}`;
}

const Steps = ({ steps, event, dropped, deadLettered }: Outcome) => (
  <>
    {steps.length > 0 && (
      <Table head={["Rule", "Result", "Reading"]} cards>
        {steps.map(({ rule, result, action, message, before, after }, i) => (
          <tr key={i}>
            <th>{rule}</th>
            <td>
              <Badge tone={tones[result]}>{action === "none" ? result : `${result}: ${action}`}</Badge>
            </td>
            <td class="fill">
              {before.resourceName} <Value reading={before} />
              {toJSON(before) !== toJSON(after) && (
                <>
                  {" "}
                  → {after.resourceName} <Value reading={after} />
                </>
              )}
              <small class="muted line">{message}</small>
            </td>
          </tr>
        ))}
      </Table>
    )}
    <Notice tone="info">
      {!steps.length && "No rule matches. "}
      {plural(event.readings?.length ?? 0, "reading")} would be stored, {dropped.length} dropped and {deadLettered.length} dead-lettered.
    </Notice>
  </>
);

const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "center" });

/** Runs the stored rules on a sample event, with the draft in place of its namesake. Nothing is stored. */
export function DryRun({ draft }: { draft?: () => Named }) {
  const [sample, setSample] = useState("");
  const [outcome, setOutcome] = useState<Outcome>();
  const action = useAction();

  async function run() {
    setOutcome(undefined);
    const rule = draft && { ...draft(), name: draft().name || "new rule", enabled: true };
    const text = sample.trim() || (await sampleFor(rule));
    setSample(text);
    setOutcome(await send<Outcome>("POST", "rule/dryrun", { rule, event: parseObject(text, "The sample event") }));
  }

  return (
    <>
      {draft && <h3>Try it before you save</h3>}
      <Field
        label="Sample event"
        rows={sample ? 6 : 2}
        example="Leave this empty to use a device's latest readings"
        value={sample}
        onChange={setSample}
      />
      <div class="row">
        <Button disabled={action.busy} onClick={() => action.run(run)}>
          Run
        </Button>
      </div>
      <Failure error={action.error} />
      {outcome && <Steps {...outcome} />}
      {(outcome || action.error) && <div ref={reveal} />}
    </>
  );
}
