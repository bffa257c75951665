// The page and its view are in the fragment, as #/trend?range=1h.
import { useLayoutEffect, useState } from "preact/hooks";
import { encode, type Query } from "./api";
import type { SeriesName } from "./types";

function current() {
  const [, page = "", search] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? [];
  return { page, params: new URLSearchParams(search) };
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useLayoutEffect(() => {
    const follow = () => setRoute(current());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

export interface PageProps {
  params: URLSearchParams;
}

export const link = (page: string, query: Query = {}) => `#/${page}?${encode(query)}`.replace(/\?$/, "");

/** Changes some of the page's parameters. With replace, the Back button passes over the change. */
export function change(changes: Query, replace = false) {
  const { page, params } = current();
  const kept = Object.fromEntries([...params.keys()].map((name) => [name, params.getAll(name)]));
  location[replace ? "replace" : "assign"](link(page, { ...kept, ...changes }));
}

export const offsetOf = (params: URLSearchParams) => Math.max(0, Math.trunc(Number(params.get("offset"))) || 0);

/** The trend's series are pairs: the first device with the first resource, and so on. */
export const seriesQuery = (series: SeriesName[]) => ({
  device: series.map((s) => s.deviceName),
  resource: series.map((s) => s.resourceName),
});
