// The navigation around the pages, and the status that they share.
import type { ComponentType } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { get } from "./lib/api";
import { count, plural, second } from "./lib/format";
import { SessionContext, useLoad } from "./lib/hooks";
import { link, type PageProps, useRoute } from "./lib/route";
import { toggleTheme, useTheme } from "./lib/theme";
import type { Role, Status } from "./lib/types";
import { Alerts } from "./pages/alerts";
import { Backup } from "./pages/backup";
import { Control } from "./pages/control";
import { DeadLetters } from "./pages/dead-letters";
import { Devices } from "./pages/devices";
import { Import } from "./pages/import";
import { Overview } from "./pages/overview";
import { Reports } from "./pages/reports";
import { Rules } from "./pages/rules/list";
import { Trend } from "./pages/trend/page";
import { Button } from "./ui/controls";
import { Dialog } from "./ui/dialog";
import { Icon, type IconName } from "./ui/icon";
import { Empty, Failure, type Parent } from "./ui/layout";

const pages: {
  path: string;
  title: string;
  icon: IconName;
  View: ComponentType<PageProps>;
  badge?: (status: Status) => number | undefined;
}[] = [
  { path: "", title: "Overview", icon: "overview", View: Overview },
  { path: "devices", title: "Devices", icon: "devices", View: Devices },
  { path: "trend", title: "Trend", icon: "trend", View: Trend },
  { path: "reports", title: "Reports", icon: "reports", View: Reports },
  { path: "control", title: "Control", icon: "control", View: Control },
  { path: "alerts", title: "Alerts", icon: "alerts", View: Alerts, badge: (status) => status.alerts?.unacknowledged },
  { path: "rules", title: "Rules", icon: "rules", View: Rules },
  { path: "dead-letters", title: "Dead letters", icon: "letters", View: DeadLetters, badge: (status) => status.ingest.deadLettersKept },
  { path: "import", title: "Import", icon: "upload", View: Import },
  { path: "backup", title: "Backup", icon: "backup", View: Backup },
];

const statusEvery = 2 * second;
/** The rate is a mean over this many polls, since devices report in bursts. */
const ratePolls = 5;
const keptPolls = 150;

function useStatus() {
  const samples = useRef<{ at: number; stored: number }[]>([]);
  const status = useLoad(
    async (signal) => {
      const answer = await get<Status>("status", {}, signal);
      const stored = answer.ingest.readingsStored;
      const restarted = stored < (samples.current.at(-1)?.stored ?? 0);
      samples.current = [...(restarted ? [] : samples.current.slice(-keptPolls)), { at: performance.now(), stored }];
      return answer;
    },
    [],
    statusEvery,
  );
  const rates = samples.current.flatMap((sample, i, all) => {
    const earlier = all[Math.max(0, i - ratePolls)] ?? sample;
    return i ? [(second * (sample.stored - earlier.stored)) / (sample.at - earlier.at)] : [];
  });
  return { status, rates };
}

/** Keeps the navigation alive if a page fails. */
function Boundary({ children }: Parent) {
  const [error] = useErrorBoundary(console.error);
  return error ? <Failure error={error} /> : children;
}

export function Shell({ role, onSignOut }: { role: Role; onSignOut?: () => void }) {
  const route = useRoute();
  const page = pages.find(({ path }) => path === route.page);
  const { status, rates } = useStatus();
  const [menuOpen, setMenuOpen] = useState(false);
  const [aboutOpen, setAboutOpen] = useState(false);
  const theme = useTheme();
  const main = useRef<HTMLElement>(null);

  const unacknowledged = status.data?.alerts?.unacknowledged;
  document.title = `${unacknowledged ? `(${unacknowledged}) ` : ""}${page?.title ?? "Not found"} · Historian`;
  // A plain effect would come a frame later, and take the focus from where the user has put it by then.
  useLayoutEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [route.page]);

  return (
    <SessionContext.Provider value={{ role, status, rates }}>
      <div class="shell">
        <aside class={menuOpen ? "open" : ""}>
          <div class="brand">
            <Icon name="pulse" />
            <b>Historian</b>
            {!!unacknowledged && (
              <a class="badge bad" href={link("alerts")}>
                {plural(unacknowledged, "alert")}
              </a>
            )}
            <Button
              kind="quiet"
              icon={menuOpen ? "close" : "menu"}
              label="Menu"
              pressed={menuOpen}
              onClick={() => setMenuOpen(!menuOpen)}
            />
          </div>
          <nav aria-label="Main">
            {pages.map(({ path, title, icon, badge }) => {
              const n = status.data && badge?.(status.data);
              return (
                <a key={path} href={link(path)} aria-current={path === route.page ? "page" : undefined} onClick={() => setMenuOpen(false)}>
                  <Icon name={icon} />
                  {title}
                  {!!n && <span class={`badge ${path === "alerts" ? "bad" : ""}`}>{count(n)}</span>}
                </a>
              );
            })}
          </nav>
          <footer>
            <Button kind="quiet" icon="theme" onClick={toggleTheme}>
              {theme === "dark" ? "Light theme" : "Dark theme"}
            </Button>
            <Button kind="quiet" icon="info" onClick={() => setAboutOpen(true)}>
              Licences
            </Button>
            {onSignOut && (
              <Button kind="quiet" icon="out" onClick={onSignOut}>
                Sign out ({role})
              </Button>
            )}
          </footer>
        </aside>
        <main ref={main} tabIndex={-1} class="stack">
          <Boundary key={route.page}>
            {page ? <page.View params={route.params} /> : <Empty icon="info" title="There is no such page" />}
          </Boundary>
        </main>
        {aboutOpen && (
          <Dialog title="Licences" wide onClose={() => setAboutOpen(false)}>
            <p>app-historian is under the Apache License 2.0. The console contains these packages.</p>
            <pre>{document.getElementById("licences")?.textContent}</pre>
          </Dialog>
        )}
      </div>
    </SessionContext.Provider>
  );
}
