import { useState } from "preact/hooks";
import { fromJSON, get, send, toJSON } from "../lib/api";
import { count, plural, sentence } from "../lib/format";
import { useAction, useLoad, useMay, useSession } from "../lib/hooks";
import type { Page, Reading } from "../lib/types";
import { Button, Check, Field, Search, Select } from "../ui/controls";
import { Dialog } from "../ui/dialog";
import { Await, Badge, Card, Empty, Failure, Header, Notice, Table } from "../ui/layout";
import { Value } from "../ui/value";

interface Parameter {
  resourceName: string;
  valueType: string;
}

interface Command {
  name: string;
  get: boolean;
  set: boolean;
  parameters?: Parameter[];
}

interface Device {
  deviceName: string;
  profileName: string;
  coreCommands?: Command[];
}

interface Result {
  deviceName: string;
  ok: boolean;
  message?: string;
  readings?: Reading[];
}

/** The most devices that the API takes at once. */
const maxDevices = 100;

async function loadDevices(signal: AbortSignal) {
  const all: Device[] = [];
  for (;;) {
    const { devices, totalCount } = await get<Page & { devices: Device[] }>(
      "command/all",
      { offset: all.length, limit: maxDevices },
      signal,
    );
    all.push(...devices);
    if (!devices.length || all.length >= totalCount)
      return all.sort((a, b) => a.deviceName.localeCompare(b.deviceName, undefined, { numeric: true }));
  }
}

/** The commands that every device has, in the same shape. */
function sharedCommands([first, ...others]: Device[]) {
  const shared = first?.coreCommands?.filter((command) =>
    others.every((device) => device.coreCommands?.some((c) => toJSON(c) === toJSON(command))),
  );
  return shared?.toSorted((a, b) => a.name.localeCompare(b.name)) ?? [];
}

/** EdgeX takes objects as JSON, and every other value as text. Fields left empty are not sent. */
function valuesOf(parameters: Parameter[], typed: Map<string, string>) {
  const entries = parameters.flatMap(({ resourceName, valueType }) => {
    const text = typed.get(resourceName);
    if (!text) return [];
    try {
      return [[resourceName, valueType.startsWith("Object") ? fromJSON(text) : valueType === "String" ? text : text.trim()] as const];
    } catch (error) {
      throw new Error(`The value of ${resourceName} is not JSON: ${(error as Error).message}`);
    }
  });
  if (!entries.length) throw new Error("Enter a value to set.");
  return Object.fromEntries(entries);
}

function Results({ title, results }: { title: string; results: Result[] }) {
  const failed = results.filter((result) => !result.ok).length;
  return (
    <Card
      title={title}
      aside={<Badge tone={failed ? "bad" : "good"}>{failed ? `${failed} of ${results.length} failed` : "all done"}</Badge>}
    >
      <Table head={["Device", "Result"]} cards>
        {results.map(({ deviceName, ok, message, readings }) => (
          <tr key={deviceName}>
            <th>{deviceName}</th>
            <td class="fill">
              <Badge tone={ok ? "good" : "bad"}>{ok ? "done" : "failed"}</Badge> {sentence(message ?? "")}
              {readings?.map((reading) => (
                <div key={reading.resourceName}>
                  <span class="muted">{reading.resourceName}</span> <Value reading={reading} />
                </div>
              ))}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function CommandForm({
  command,
  devices,
  onResults,
}: {
  command: Command;
  devices: string[];
  onResults: (title: string, results: Result[]) => void;
}) {
  const [typed, setTyped] = useState(new Map<string, string>());
  const [confirming, setConfirming] = useState<Record<string, unknown>>();
  const action = useAction();
  const parameters = command.set ? (command.parameters ?? []) : [];

  async function issue(verb: "Read" | "Set", values?: Record<string, unknown>) {
    const { results } = await send<{ results: Result[] }>("POST", `command/${verb.toLowerCase()}`, {
      devices,
      command: command.name,
      values,
    });
    onResults(`${verb} ${command.name}`, results);
  }

  return (
    <>
      {parameters.map(({ resourceName, valueType }) => {
        const input = {
          label: `${resourceName} (${valueType})`,
          value: typed.get(resourceName) ?? "",
          onChange: (text: string) => setTyped(new Map(typed).set(resourceName, text)),
        };
        return valueType === "Bool" ? (
          <Select key={resourceName} {...input} options={{ "": "Choose…", true: "true", false: "false" }} />
        ) : (
          <Field key={resourceName} {...input} code example={valueType.endsWith("Array") ? "[…, …]" : undefined} />
        );
      })}
      <div class="row">
        {command.get && (
          <Button needs="operator" disabled={action.busy} onClick={() => action.run(() => issue("Read"))}>
            {action.busy ? "Reading…" : "Read"}
          </Button>
        )}
        {command.set && (
          <Button
            needs="operator"
            kind="primary"
            disabled={action.busy}
            onClick={() => action.run(async () => setConfirming(valuesOf(parameters, typed)))}
          >
            Set…
          </Button>
        )}
      </div>
      <Failure error={action.error} />
      {confirming && (
        <Dialog
          title={`Set ${command.name}?`}
          verb={`Set on ${plural(devices.length, "device")}`}
          danger
          onSubmit={() => issue("Set", confirming)}
          onClose={() => setConfirming(undefined)}
        >
          <pre>
            {Object.entries(confirming)
              .map(([name, value]) => `${name} = ${typeof value === "string" ? value : toJSON(value)}`)
              .join("\n")}
          </pre>
          <p>
            This acts at once on <b>{devices.join(", ")}</b>.
          </p>
        </Dialog>
      )}
    </>
  );
}

function Panel({ devices }: { devices: Device[] }) {
  const [search, setSearch] = useState("");
  const [chosen, setChosen] = useState<Device[]>([]);
  const [commandName, setCommandName] = useState<string>();
  const [outcome, setOutcome] = useState<{ title: string; results: Result[] }>();
  const found = devices.filter((d) => `${d.deviceName} ${d.profileName}`.toLowerCase().includes(search.trim().toLowerCase()));
  const shown = found.slice(0, maxDevices);
  const commands = sharedCommands(chosen);
  const command = commands.find((c) => c.name === commandName) ?? commands[0];
  return (
    <div class="columns">
      <Card
        title="Devices"
        aside={
          <Button kind="link" onClick={() => setChosen(chosen.length ? [] : shown)}>
            {chosen.length ? `Clear ${chosen.length} selected` : "Select all shown"}
          </Button>
        }
      >
        <Search label="Search devices and profiles" value={search} onChange={setSearch} />
        <ul class="list choices">
          {shown.map((device) => {
            const others = chosen.filter((d) => d !== device);
            return (
              <li key={device.deviceName}>
                <Check
                  checked={chosen.includes(device)}
                  disabled={others.length === maxDevices}
                  onChange={(on) => setChosen(on ? [...others, device] : others)}
                >
                  {device.deviceName}
                </Check>
                <span class="muted">{device.profileName}</span>
              </li>
            );
          })}
          {!found.length && <li class="muted">No device matches.</li>}
          {found.length > maxDevices && <li class="muted">Search to find the other {count(found.length - maxDevices)}.</li>}
        </ul>
      </Card>
      <div class="stack">
        <Card title="Command">
          {command ? (
            <>
              <Select
                label="Command"
                value={command.name}
                options={Object.fromEntries(commands.map((c) => [c.name, c.name]))}
                onChange={setCommandName}
              />
              <CommandForm
                key={command.name}
                command={command}
                devices={chosen.map((d) => d.deviceName)}
                onResults={(title, results) => setOutcome({ title, results })}
              />
            </>
          ) : (
            <Empty icon="control" title={chosen.length ? "These devices share no command" : "Select one or more devices"} />
          )}
        </Card>
        {outcome && <Results {...outcome} />}
      </div>
    </div>
  );
}

const Connected = () => <Await from={useLoad(loadDevices, [])}>{(devices) => <Panel devices={devices} />}</Await>;

export function Control() {
  const { status } = useSession();
  return (
    <>
      <Header title="Control" about="Read and set devices through EdgeX core-command" />
      {!useMay("operator") && <Notice tone="info">Reading and setting need the operator role.</Notice>}
      <Await from={status}>
        {({ control }) =>
          control.enabled ? (
            <Connected />
          ) : (
            <Card>
              <Empty icon="control" title="Control is off">
                <p>To switch it on, give the service the address of core-command:</p>
                <pre>HISTORIAN_CONTROL_URL=http://edgex-core-command:59882</pre>
              </Empty>
            </Card>
          )
        }
      </Await>
    </>
  );
}
