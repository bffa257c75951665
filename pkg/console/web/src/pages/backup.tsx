import { useState } from "preact/hooks";
import { getFile, save } from "../lib/api";
import { bytes, plural } from "../lib/format";
import { useAction, useMay, useSession } from "../lib/hooks";
import { Button } from "../ui/controls";
import { Card, Failure, Header, Notice } from "../ui/layout";

export function Backup() {
  const store = useSession().status.data?.store;
  const [fetched, setFetched] = useState(0);
  const [saved, setSaved] = useState<string>();
  const action = useAction();

  async function download() {
    setFetched(0);
    setSaved(undefined);
    const { blob, name } = await getFile("backup", {}, (n) => setFetched((sum) => sum + n));
    save(name, [blob]);
    setSaved(name);
  }

  return (
    <>
      <Header title="Backup" about="The whole store as one consistent, checksummed file" />
      {!useMay("admin") && <Notice tone="info">A backup needs the admin role.</Notice>}
      <div class="columns">
        <Card title="Take a backup">
          {store && (
            <p class="figure">
              {bytes(store.bytes)} <small>on disk, {plural(store.readings, "reading")}</small>
            </p>
          )}
          <p>Data keeps coming in meanwhile. The browser saves the file once it has all of it.</p>
          <div class="row">
            <Button kind="primary" icon="download" needs="admin" disabled={action.busy} onClick={() => action.run(download)}>
              Download backup
            </Button>
            {action.busy && <output class="muted">{bytes(fetched)} so far</output>}
          </div>
          <Failure error={action.error} />
          {saved && (
            <Notice tone="good">
              Fetched {saved}, {bytes(fetched)}.
            </Notice>
          )}
        </Card>
        <Card title="From the command line">
          <p>For a store of many gigabytes, or on a schedule:</p>
          <pre>app-historian backup FILE</pre>
          <p>To restore, unpack the file into a new folder and start the service on it:</p>
          <pre>app-historian restore FILE --dir DIR</pre>
        </Card>
      </div>
    </>
  );
}
