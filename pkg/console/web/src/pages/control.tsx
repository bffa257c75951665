import { useRef, useState } from "preact/hooks";
import { fromJSON, get, send, toJSON } from "../lib/api";
import { count, plural } from "../lib/format";
import { useAction, useLoad, useMay, useSession } from "../lib/hooks";
import { change, type PageProps } from "../lib/route";
import type { Page } from "../lib/types";
import { Button, Check, Field, Search, Select } from "../ui/controls";
import { Dialog } from "../ui/dialog";
import { Await, Card, Empty, Failure, Header, Notice, type Parent } from "../ui/layout";
import { cancelJob, ReadResults, RecentSets, type Result, SetResults, type Values, valueLines } from "./control-results";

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

interface Read {
  command: string;
  results: Result[];
}

/** The most devices that the API takes at once. */
const maxDevices = 100;

/** A page may be short, since core-command 4 counts the devices that have no profile but leaves them out. */
async function loadDevices(signal: AbortSignal) {
  const all = new Map<string, Device>();
  for (let offset = 0, total = 1; offset < total; offset += maxDevices) {
    const page = await get<Page & { devices: Device[] }>("command/all", { offset, limit: maxDevices }, signal);
    for (const device of page.devices) all.set(device.deviceName, device);
    total = page.totalCount;
  }
  return [...all.values()].sort((a, b) => a.deviceName.localeCompare(b.deviceName, undefined, { numeric: true }));
}

/** The commands that every device has, in the same shape. */
function sharedCommands([first, ...others]: Device[]) {
  const shared = first?.coreCommands?.filter((command) =>
    others.every((device) => device.coreCommands?.some((c) => toJSON(c) === toJSON(command))),
  );
  return shared?.toSorted((a, b) => a.name.localeCompare(b.name)) ?? [];
}

/** EdgeX takes objects as JSON, and every other value as text. It would reset a field that is left out, so none may be. */
function valuesOf(parameters: Parameter[], typed: Map<string, string>): Values {
  const empty = parameters.map((p) => p.resourceName).filter((name) => !typed.get(name));
  if (empty.length && parameters.length === 1) throw new Error("Enter a value to set.");
  if (empty.length)
    throw new Error(`Enter a value for ${empty.join(", ")}. This command writes all its fields; Read shows what they are now.`);
  const entries = parameters.map(({ resourceName, valueType }) => {
    const text = typed.get(resourceName) ?? "";
    try {
      return [resourceName, valueType.startsWith("Object") ? fromJSON(text) : valueType === "String" ? text : text.trim()];
    } catch (error) {
      throw new Error(`The value of ${resourceName} is not JSON: ${(error as Error).message}`);
    }
  });
  return Object.fromEntries(entries);
}

/** crypto.randomUUID would need HTTPS. */
const newId = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

interface SetRequest {
  id: string;
  devices: string[];
  command: string;
  values: Values;
}

/** The request keeps its id, so that it does nothing twice, whether the user or the browser sends it again. */
function ConfirmSet({ request, onJob, onClose, onFailure }: ConfirmSetProps) {
  const progress = useRef<"unsent" | "sent" | "accepted" | "abandoned">("unsent");

  async function start() {
    progress.current = "sent";
    onJob(undefined);
    await send("POST", "command/set", request, { wait: false }).catch((error: Error) => {
      throw error.cause ? error : new Error(`${error.message} The set may have begun. It is safe to press the button again.`);
    });
    if (progress.current === "sent") progress.current = "accepted";
    onJob(request.id);
  }

  // The service may have the request although no answer has come, so closing the dialog cancels the job.
  function close() {
    onClose();
    if (progress.current !== "sent") return;
    progress.current = "abandoned";
    cancelJob(request.id).then(
      () => onJob(request.id),
      (error: Error) => error.cause !== 404 && onFailure(new Error(`The set could not be cancelled, and may go on. ${error.message}`)),
    );
  }

  return (
    <Dialog
      title={`Set ${request.command}?`}
      verb={`Set on ${plural(request.devices.length, "device")}`}
      danger
      onSubmit={start}
      onClose={close}
    >
      <pre>{valueLines(request.values).join("\n")}</pre>
      <p>
        This acts at once on <b>{request.devices.join(", ")}</b>.
      </p>
    </Dialog>
  );
}

interface ConfirmSetProps {
  request: SetRequest;
  onJob: (id?: string) => void;
  onClose: () => void;
  onFailure: (error: Error) => void;
}

/** What a form tells of its reads and sets. */
interface Outcomes {
  onRead: (read: Read) => void;
  onJob: (id?: string) => void;
}

function CommandForm({ command, devices, onRead, onJob }: Outcomes & { command: Command; devices: string[] }) {
  const [typed, setTyped] = useState(new Map<string, string>());
  const [confirming, setConfirming] = useState<SetRequest>();
  const action = useAction();
  const parameters = command.set ? (command.parameters ?? []) : [];

  async function read() {
    const { results } = await send<{ results: Result[] }>("POST", "command/read", { devices, command: command.name });
    onRead({ command: command.name, results });
  }

  async function ask() {
    setConfirming({ id: newId(), devices, command: command.name, values: valuesOf(parameters, typed) });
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
          <Button needs="operator" disabled={action.busy} onClick={() => action.run(read)}>
            {action.busy ? "Reading…" : "Read"}
          </Button>
        )}
        {command.set && (
          <Button needs="operator" kind="primary" disabled={action.busy} onClick={() => action.run(ask)}>
            Set…
          </Button>
        )}
      </div>
      <Failure error={action.error} />
      {confirming && (
        <ConfirmSet
          request={confirming}
          onJob={onJob}
          onClose={() => setConfirming(undefined)}
          onFailure={(error) => action.run(() => Promise.reject(error))}
        />
      )}
    </>
  );
}

function Panel({ devices, children, ...outcomes }: Parent & Outcomes & { devices: Device[] }) {
  const [search, setSearch] = useState("");
  const [chosen, setChosen] = useState<Device[]>([]);
  const [commandName, setCommandName] = useState<string>();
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
              <CommandForm key={command.name} command={command} devices={chosen.map((d) => d.deviceName)} {...outcomes} />
            </>
          ) : (
            <Empty icon="control" title={chosen.length ? "These devices share no command" : "Select one or more devices"} />
          )}
        </Card>
        {children}
      </div>
    </div>
  );
}

function Connected({ job }: { job?: string }) {
  const devices = useLoad(loadDevices, []);
  const [read, setRead] = useState<Read>();
  const [hasActed, setActed] = useState(false);

  function show(id?: string, newRead?: Read) {
    setActed(true);
    setRead(newRead);
    if (location.hash.startsWith("#/control")) change({ job: id }, true);
  }

  const outcomes = useMay("operator") && (
    <>
      {read && <ReadResults {...read} />}
      {job && <SetResults key={job} id={job} />}
      <RecentSets shown={job} opensLatest={!hasActed} />
    </>
  );
  // A set's outcome is the historian's own, and shows also while core-command is away.
  return (
    <>
      <Await from={devices}>
        {(list) => (
          <Panel devices={list} onRead={(newRead) => show(undefined, newRead)} onJob={show}>
            {outcomes}
          </Panel>
        )}
      </Await>
      {!devices.data && devices.error && outcomes}
    </>
  );
}

export function Control({ params }: PageProps) {
  const { status } = useSession();
  return (
    <>
      <Header title="Control" about="Read and set devices through EdgeX core-command" />
      {!useMay("operator") && <Notice tone="info">Reading and setting need the operator role.</Notice>}
      <Await from={status}>
        {({ control }) =>
          control.enabled ? (
            <Connected job={params.get("job") ?? undefined} />
          ) : (
            <Card>
              <Empty icon="control" title="Control is off">
                <p>To switch it on, and find core-command through the registry:</p>
                <pre>HISTORIAN_CONTROL_ENABLED=true</pre>
                <p>Without a registry, give the service its address:</p>
                <pre>HISTORIAN_CONTROL_URL=http://edgex-core-command:59882</pre>
              </Empty>
            </Card>
          )
        }
      </Await>
    </>
  );
}
