// What became of a read or a set. A set is a job in the service, so its outcome outlasts this page.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, now, path, send, toJSON } from "../lib/api";
import { ago, clock, minute, plural, second, sentence, toMs } from "../lib/format";
import { useAction, useLoad } from "../lib/hooks";
import { change, link } from "../lib/route";
import type { Exact, Reading } from "../lib/types";
import { Button } from "../ui/controls";
import { Await, Badge, Card, Failure, Notice, Table, type Tone } from "../ui/layout";
import { Value } from "../ui/value";

type State = "waiting" | "calling" | "done" | "failed" | "unknown" | "not-tried";

export interface Result {
  deviceName: string;
  state: State;
  message?: string;
  readings?: Reading[];
}

export type Values = Record<string, unknown>;

interface Job {
  id: string;
  command: string;
  values: Values;
  created: Exact;
  state: "running" | "finished" | "cancelled" | "interrupted";
  results: Result[];
}

const tones: Partial<Record<State, Tone>> = { calling: "info", done: "good", failed: "bad", unknown: "warn" };
const label = (state: State) => state.replace("-", " ");
const counted = (results: Result[], ...states: State[]) => results.filter((result) => states.includes(result.state)).length;

export const valueLines = (values: Values) =>
  Object.entries(values).map(([name, value]) => `${name} = ${typeof value === "string" ? value : toJSON(value)}`);

export const cancelJob = (id: string) => send("POST", path`command/job/id/${id}/cancel`);

function Summary({ results }: { results: Result[] }) {
  const total = results.length;
  if (counted(results, "waiting", "calling")) return <Badge tone="info">{`${counted(results, "done")} of ${total} done so far`}</Badge>;
  const troubles = (["failed", "unknown", "not-tried"] as const).filter((state) => counted(results, state));
  if (!troubles.length) return <Badge tone="good">all done</Badge>;
  const text = troubles.map((state) => `${counted(results, state)} of ${total} ${label(state)}`).join(", ");
  return <Badge tone={counted(results, "failed") ? "bad" : "warn"}>{text}</Badge>;
}

const ResultTable = ({ results }: { results: Result[] }) => (
  <Table head={["Device", "Result"]} cards>
    {results.map(({ deviceName, state, message, readings }) => (
      <tr key={deviceName}>
        <th>{deviceName}</th>
        <td class="fill">
          <Badge tone={tones[state]}>{label(state)}</Badge> {sentence(message ?? "")}
          {readings?.map((reading) => (
            <div key={reading.resourceName}>
              <span class="muted">{reading.resourceName}</span> <Value reading={reading} />
            </div>
          ))}
        </td>
      </tr>
    ))}
  </Table>
);

export const ReadResults = ({ command, results }: { command: string; results: Result[] }) => (
  <Card title={`Read ${command}`} aside={<Summary results={results} />}>
    <ResultTable results={results} />
  </Card>
);

function JobCard({ job, onCancel }: { job: Job; onCancel: () => void }) {
  const action = useAction();
  return (
    <Card title={`Set ${job.command}`} aside={<Summary results={job.results} />}>
      <p>
        <code>{valueLines(job.values).join(", ")}</code> <span class="muted">{clock(toMs(job.created))}</span>
      </p>
      {counted(job.results, "waiting") > 0 && (
        <div class="row">
          <Button kind="danger" disabled={action.busy} onClick={() => action.run(() => cancelJob(job.id).then(onCancel))}>
            Cancel the rest
          </Button>
        </div>
      )}
      <Failure error={action.error} />
      {job.state === "cancelled" && <Notice tone="info">This set was cancelled. The devices that were not tried are unchanged.</Notice>}
      {job.state === "interrupted" && (
        <Notice tone="warn">The historian stopped, or control was switched off, during this set. It does not go on by itself.</Notice>
      )}
      <ResultTable results={job.results} />
    </Card>
  );
}

/** Follows a job until it has ended, also across a restart of the service. */
export function SetResults({ id }: { id: string }) {
  const [hasEnded, setEnded] = useState(false);
  const job = useLoad(
    async (signal) => {
      const reply = await get<{ job: Job }>(path`command/job/id/${id}`, {}, signal).catch((error: Error) => {
        setEnded(error.cause === 404);
        throw error;
      });
      setEnded(reply.job.state !== "running");
      return reply.job;
    },
    [id],
    hasEnded ? 0 : second / 2,
  );
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => frame.current?.querySelector("header")?.scrollIntoView({ block: "nearest" }), [!job.data]);
  return (
    <div ref={frame} class="stack">
      <Await from={job}>{(data) => <JobCard job={data} onCancel={job.reload} />}</Await>
    </div>
  );
}

const isFresh = (job: Job) => job.state === "running" || now() - toMs(job.created) < 10 * minute;

/** Lists the latest sets. With opensLatest, it shows the newest when the page opens, if that is running or has just run. */
export function RecentSets({ shown, opensLatest }: { shown?: string; opensLatest: boolean }) {
  const { data: jobs } = useLoad(
    async (signal) => (await get<{ jobs: Job[] }>("command/job/all", { limit: 5 }, signal)).jobs,
    [shown],
    2 * second,
  );
  useLayoutEffect(() => {
    const latest = jobs?.[0];
    if (opensLatest && !shown && latest && isFresh(latest)) change({ job: latest.id }, true);
  }, [!jobs]);
  const others = jobs?.filter((job) => job.id !== shown);
  if (!others?.length) return null;
  return (
    <Card title="Recent sets">
      <Table head={["Set", "Result"]} cards>
        {others.map((job) => (
          <tr key={job.id}>
            <td class="fill">
              <a href={link("control", { job: job.id })}>{valueLines(job.values).join(", ").slice(0, 100)}</a>
              <div class="muted">
                {job.results.length === 1 ? job.results[0]?.deviceName : plural(job.results.length, "device")}, {ago(toMs(job.created))}
              </div>
            </td>
            <td>
              <Summary results={job.results} />
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
