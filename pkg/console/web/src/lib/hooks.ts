import { createContext } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import type { Role, Status } from "./types";

export interface Loaded<T> {
  /** The latest answer, which stays while the next is on its way or has failed. */
  data?: T;
  error?: Error;
  /** The data is for earlier inputs. */
  stale: boolean;
  reload: () => void;
}

/** Loads when the inputs change and, while the tab is visible, again that many milliseconds after each answer. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[], every = 0): Loaded<T> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<{ data?: T; error?: Error; key?: string }>({});
  const [round, setRound] = useState(0);
  // A plain effect would start a frame late, and go on asking for a frame after its page has gone.
  useLayoutEffect(() => {
    const control = new AbortController();
    const { signal } = control;
    let timer = 0;
    const whenVisible = () => (document.hidden ? document.addEventListener("visibilitychange", run, { once: true, signal }) : run());
    async function run() {
      const outcome = await load(signal).then(
        (data) => ({ data, error: undefined }),
        (error: Error) => ({ error }),
      );
      if (signal.aborted) return;
      setState((before) => ({ data: before.key === key ? before.data : undefined, ...outcome, key }));
      if (every) timer = setTimeout(whenVisible, every);
    }
    run();
    return () => {
      control.abort();
      clearTimeout(timer);
    };
  }, [key, round, every]);
  return { data: state.data, error: state.error, stale: state.key !== key, reload: () => setRound((n) => n + 1) };
}

/** Tracks what a button sets off. */
export function useAction() {
  const [state, setState] = useState<{ busy?: boolean; error?: Error }>({});
  async function run(action: () => Promise<unknown>) {
    setState({ busy: true });
    try {
      await action();
      setState({});
    } catch (error) {
      setState({ error: error as Error });
    }
  }
  return { ...state, run };
}

export interface Session {
  role: Role;
  status: Loaded<Status>;
  /** Readings a second, oldest first, since the console was opened. */
  rates: number[];
}

export const SessionContext = createContext<Session>({ role: "viewer", status: { stale: true, reload() {} }, rates: [] });
export const useSession = () => useContext(SessionContext);

const roles: Role[] = ["viewer", "operator", "admin"];
export const useMay = (needed: Role) => roles.indexOf(useSession().role) >= roles.indexOf(needed);
