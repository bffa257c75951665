import { useState } from "preact/hooks";
import { get, save, send } from "../lib/api";
import { bytes, clock, count, fromBase64, second, sentence } from "../lib/format";
import { useAction, useLoad, useSession } from "../lib/hooks";
import { change, offsetOf, type PageProps } from "../lib/route";
import type { Page } from "../lib/types";
import { Button } from "../ui/controls";
import { Dialog } from "../ui/dialog";
import { Await, Card, Empty, Failure, Header, Notice, Pager, Table } from "../ui/layout";

interface Letter {
  id: number;
  time: string;
  topic: string;
  reason: string;
  size: number;
  payload: string;
}

type Fates = Record<"stored" | "duplicates" | "deadLetters" | "droppedByRule", number>;

const lettersOnPage = 20;
const shownBytes = 64 * 1024;

const textOf = (data: Uint8Array) => new TextDecoder().decode(data.subarray(0, shownBytes));

/** What an EdgeX envelope carries in base64, if the message is one. */
function enclosed(message: string) {
  try {
    const { payload, Payload } = JSON.parse(message);
    return textOf(fromBase64((payload ?? Payload).trim()));
  } catch {
    return undefined;
  }
}

function Payload({ letter, onClose }: { letter: Letter; onClose: () => void }) {
  const data = fromBase64(letter.payload);
  const inside = enclosed(textOf(data));
  return (
    <Dialog title={`Dead letter ${letter.id}`} wide onClose={onClose}>
      <Notice tone="warn">{sentence(letter.reason)}</Notice>
      <div class="row between">
        <h3>
          Message, {bytes(letter.size)}
          {Math.min(data.length, shownBytes) < letter.size && " (its start)"}
        </h3>
        <Button kind="link" icon="download" onClick={() => save(`dead-letter-${letter.id}.bin`, [data])}>
          Download
        </Button>
      </div>
      <pre>{textOf(data)}</pre>
      {inside && (
        <>
          <h3>Inside the envelope</h3>
          <pre>{inside}</pre>
        </>
      )}
    </Dialog>
  );
}

export function DeadLetters({ params }: PageProps) {
  const offset = offsetOf(params);
  const { status } = useSession();
  const letters = useLoad(
    (signal) => get<Page & { deadLetters: Letter[] }>("deadletter/all", { offset, limit: lettersOnPage }, signal),
    [offset],
    10 * second,
  );
  const [open, setOpen] = useState<Letter | "clear">();
  const [fates, setFates] = useState<Fates>();
  const action = useAction();
  const total = letters.data?.totalCount ?? 0;

  function refresh(left: number) {
    if (offset && left <= offset) change({ offset: undefined }, true);
    else letters.reload();
    status.reload();
  }

  const replay = (id?: number) =>
    action.run(async () => {
      const { replayed } = await send<{ replayed: Fates }>("POST", "deadletter/replay", undefined, { id });
      setFates(replayed);
      refresh(id === undefined ? 0 : total - 1);
    });

  return (
    <>
      <Header title="Dead letters" about="Messages that could not be stored. Fix the cause, then replay them.">
        <Button icon="trash" needs="admin" disabled={!total} onClick={() => setOpen("clear")}>
          Delete all
        </Button>
        <Button kind="primary" needs="operator" disabled={!total || action.busy} onClick={() => replay()}>
          Replay all
        </Button>
      </Header>
      <Failure error={action.error} />
      {fates && (
        <Notice tone={fates.deadLetters ? "warn" : "good"}>
          Replayed: {count(fates.stored)} stored, {count(fates.duplicates)} stored already, {count(fates.droppedByRule)} dropped by a rule,{" "}
          {count(fates.deadLetters)} failed again.
        </Notice>
      )}
      <Await from={letters}>
        {({ deadLetters }) => (
          <Card>
            {total ? (
              <Table head={["Time", "Reason and topic", ""]} cards>
                {deadLetters.map((letter) => (
                  <tr key={letter.id}>
                    <td class="time">{clock(letter.time)}</td>
                    <td class="fill">
                      {sentence(letter.reason)}
                      <small class="muted line">{letter.topic}</small>
                    </td>
                    <td class="actions">
                      <Button onClick={() => setOpen(letter)}>Payload</Button>
                      <Button needs="operator" disabled={action.busy} onClick={() => replay(letter.id)}>
                        Replay
                      </Button>
                    </td>
                  </tr>
                ))}
              </Table>
            ) : (
              <Empty icon="good" title="No dead letters" />
            )}
            <Pager offset={offset} size={lettersOnPage} total={total} />
          </Card>
        )}
      </Await>
      {open === "clear" ? (
        <Dialog
          title="Delete all dead letters?"
          verb="Delete"
          danger
          onSubmit={() => send("DELETE", "deadletter/all").then(() => refresh(0))}
          onClose={() => setOpen(undefined)}
        >
          <p>They cannot be replayed afterwards.</p>
        </Dialog>
      ) : (
        open && <Payload letter={open} onClose={() => setOpen(undefined)} />
      )}
    </>
  );
}
