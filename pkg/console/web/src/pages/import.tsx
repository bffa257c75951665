import { useState } from "preact/hooks";
import { upload } from "../lib/api";
import { bytes, count, instant, plural, sentence, timezone, withUnits } from "../lib/format";
import { useAction, useMay } from "../lib/hooks";
import { link } from "../lib/route";
import type { Exact } from "../lib/types";
import { Button, Field, Select } from "../ui/controls";
import { Badge, Card, Failure, Header, Notice, Table } from "../ui/layout";

/** The import command's flags, with their values. */
type Flags = Record<string, string[]>;

interface Choice {
  flag: string;
  values: string[];
  open?: boolean;
  meaning: string;
}

interface Series {
  deviceName: string;
  resourceName: string;
  valueType: string;
  units: string;
  count: number;
  flagged: number;
  first: Exact;
  last: Exact;
  firstValue: string;
}

/** What the service has said of the file so far. */
interface Report {
  notes: string[];
  progress?: { step: string; share: number };
  question?: { cause: string; choices: Choice[] };
  summary?: { series: Series[]; seriesCount: number; readings: number; outside: number; timezone: string };
  imported?: { stored: number; duplicates: number; deadLetters: number; droppedByRule: number };
  error?: string;
}

const largestFile = 256 * 2 ** 20;
const repeatable = ["series-column", "good", "missing", "text-column", "number-column"];

const settings: Record<string, string> = {
  timezone: "Time zone",
  device: "Device",
  start: "Start",
  end: "End",
  sheet: "Sheet",
  header: "Line of names",
  "units-row": "Line of units",
  "time-column": "Time column",
  "time-format": "Time format",
  "time-unit": "Unit of times",
  "date-order": "Order of dates",
  "series-column": "Series column",
  "quality-column": "Quality column",
  good: "Good code",
  decimal: "Decimal mark",
  delimiter: "Delimiter",
  encoding: "Encoding",
  missing: "Text for no value",
  "number-column": "Column of numbers",
  "text-column": "Column of text",
  "same-time": "Rows of one time",
  "treat-as": "Treat as",
  "skip-bad": "Skip bad lines",
};

const describe = (flag: string, values: string[]) => [settings[flag], values.filter(Boolean).join(", ")].filter(Boolean).join(": ");

export function Import() {
  const [file, setFile] = useState<File>();
  const [flags, setFlags] = useState<Flags>({});
  const [report, setReport] = useState<Report>({ notes: [] });
  const action = useAction();
  const may = useMay("operator");

  function read(chosen: File | undefined, given: Flags, dryRun = true) {
    setFile(chosen);
    setFlags(given);
    let told: Report = { notes: [] };
    setReport(told);
    function tell({ note, ...rest }: Partial<Report> & { note?: string }) {
      told = { ...told, ...rest, notes: note ? [...told.notes, note] : told.notes };
      setReport(told);
    }
    action.run(async () => {
      if (!chosen) return;
      if (chosen.size > largestFile) throw new Error(`The file is over ${bytes(largestFile)}. Compress it, or use the import command.`);
      const query = { ...given, "skip-bad": "skip-bad" in given, name: chosen.name, "dry-run": dryRun };
      await upload("import/file", query, chosen, (share) => tell({ progress: { step: "Sending", share } }), tell);
      if (told.error) throw new Error(told.error);
    });
  }

  function answer(flag: string, values: string[]) {
    const earlier = repeatable.includes(flag) ? (flags[flag] ?? []).filter((value) => value !== "none") : [];
    read(file, { ...flags, [flag]: [...earlier, ...values] });
  }

  function forget(flag: string) {
    read(file, Object.fromEntries(Object.entries(flags).filter(([name]) => name !== flag)));
  }

  const { notes, progress, question, summary, imported } = report;
  return (
    <>
      <Header title="Import" about="History from a CSV file, an Excel workbook, InfluxDB or an export" />
      {!may && <Notice tone="info">An import needs the operator role.</Notice>}
      <Card>
        <label class="field">
          <span>File</span>
          <input type="file" disabled={!may || action.busy} onChange={(event) => read(event.currentTarget.files?.[0], {})} />
          <small class="muted">You will see how it is read before anything is stored.</small>
        </label>
        {file && <Settings flags={flags} disabled={action.busy} onSet={answer} onForget={forget} />}
        {action.busy && (
          <div class="row">
            <progress aria-label="Progress" value={progress?.share} />
            <output class="muted">{progress && `${progress.step}: ${Math.round(progress.share * 100)}%`}</output>
          </div>
        )}
        <Failure error={action.error} />
      </Card>
      {question && (
        <Card title="How is this file meant?">
          <p>{sentence(question.cause)}.</p>
          {question.choices.map((choice) => (
            <Answer key={describe(choice.flag, choice.values)} choice={choice} disabled={action.busy} onPick={answer} />
          ))}
        </Card>
      )}
      {summary && (
        <Card title={imported ? "Result" : "Preview"}>
          {imported && (
            <Notice tone={imported.deadLetters || action.error ? "warn" : "good"}>
              {plural(imported.stored, "reading")} stored, {count(imported.duplicates)} already there
              {imported.droppedByRule > 0 && `, ${count(imported.droppedByRule)} dropped by rules`}
              {imported.deadLetters > 0 && `, ${count(imported.deadLetters)} in dead letters`}.{" "}
              <a href={link("devices")}>See the devices</a>
            </Notice>
          )}
          {summary.timezone && (
            <Notice tone={flags.timezone ? "info" : "warn"}>
              Times with no zone are read as {summary.timezone}.{" "}
              {summary.timezone !== timezone && !imported && (
                <Button kind="link" disabled={action.busy} onClick={() => answer("timezone", [timezone])}>
                  Use {timezone}
                </Button>
              )}
            </Notice>
          )}
          {notes.map((note) => (
            <p key={note} class="muted">
              {note}.
            </p>
          ))}
          {summary.outside > 0 && <p class="muted">Left out before the start or after the end: {plural(summary.outside, "reading")}.</p>}
          <SeriesTable series={summary.series} />
          {summary.seriesCount > summary.series.length && <p class="muted">In all there are {count(summary.seriesCount)} series.</p>}
          {(!imported || action.error) && (
            <div class="row">
              <Button kind="primary" needs="operator" disabled={action.busy} onClick={() => read(file, flags, false)}>
                Import {plural(summary.readings, "reading")}
              </Button>
            </div>
          )}
        </Card>
      )}
    </>
  );
}

type OnSet = (flag: string, values: string[]) => void;

function Answer({ choice, disabled, onPick }: { choice: Choice; disabled?: boolean; onPick: OnSet }) {
  const [typed, setTyped] = useState(choice.values[0] === "NAME" ? "" : choice.values[0]);
  const values = choice.open ? [typed ?? ""] : choice.values;
  return (
    <div class="row">
      {choice.open && <Field label={settings[choice.flag] ?? choice.flag} value={typed} onChange={setTyped} />}
      <Button disabled={disabled || (choice.open && !typed)} onClick={() => onPick(choice.flag, values)}>
        {choice.open ? "Use this" : describe(choice.flag, values)}
      </Button>
      <span class="muted">{choice.meaning}</span>
    </div>
  );
}

function Settings(props: { flags: Flags; disabled?: boolean; onSet: OnSet; onForget: (flag: string) => void }) {
  const [flag, setFlag] = useState("timezone");
  const [value, setValue] = useState("");
  const isSwitch = flag === "skip-bad";
  return (
    <>
      <div class="row">
        {Object.entries(props.flags).map(([name, values]) => (
          <Button key={name} icon="close" disabled={props.disabled} onClick={() => props.onForget(name)}>
            {describe(name, values)}
          </Button>
        ))}
      </div>
      <details>
        <summary>Change how it is read</summary>
        <div class="row">
          <Select label="Setting" value={flag} options={settings} onChange={setFlag} />
          {!isSwitch && <Field label="Value" value={value} onChange={setValue} />}
          <Button disabled={props.disabled || (!value && !isSwitch)} onClick={() => props.onSet(flag, [isSwitch ? "" : value])}>
            Apply
          </Button>
        </div>
      </details>
    </>
  );
}

const SeriesTable = ({ series }: { series: Series[] }) => (
  <Table head={["Device", "Resource", "Type", ">Readings", `First (${timezone})`, "Last", "First value"]}>
    {series.map((s) => (
      <tr key={`${s.deviceName}\n${s.resourceName}`}>
        <td>{s.deviceName}</td>
        <td>{s.resourceName}</td>
        <td>{s.valueType}</td>
        <td class="number">
          {count(s.count)} {s.flagged > 0 && <Badge tone="warn">{count(s.flagged)} flagged</Badge>}
        </td>
        <td>{instant(s.first)}</td>
        <td>{instant(s.last)}</td>
        <td>{withUnits(s.firstValue, s.units)}</td>
      </tr>
    ))}
  </Table>
);
