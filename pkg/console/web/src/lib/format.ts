import { now } from "./api";
import type { Exact } from "./types";

export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

export const toMs = (ns: Exact) => Number(BigInt(ns) / 1_000_000n) + Number(BigInt(ns) % 1_000_000n) / 1e6;
export const toNs = (ms: number) => BigInt(Math.floor(ms)) * 1_000_000n + BigInt(Math.round((ms - Math.floor(ms)) * 1e6));

export const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The browser's local time, as 2027-03-01 08:00:00. */
export function clock(when: number | string) {
  const date = new Date(when);
  return new Date(date.getTime() - date.getTimezoneOffset() * minute).toISOString().slice(0, 19).replace("T", " ");
}

/** An origin in local time, with every digit that it has. */
export function instant(origin: Exact) {
  const fraction = ((BigInt(origin) % 1_000_000_000n) + 1_000_000_000n) % 1_000_000_000n;
  const digits = `.${String(fraction).padStart(9, "0")}`.replace(/\.?(000)+$/, "");
  return clock(Number((BigInt(origin) - fraction) / 1_000_000n)) + digits;
}

export const count = (n: Exact) => n.toLocaleString();
export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** A computed figure: all the digits before the point, and five in all where that leaves room. */
export function figure(n: Exact | null | undefined) {
  if (n === null || n === undefined) return "–";
  if (typeof n === "number" && n !== 0 && (Math.abs(n) < 1e-4 || Math.abs(n) >= 1e21)) return n.toExponential(3);
  return n.toLocaleString(undefined, Math.abs(Number(n)) >= 1e4 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 5 });
}

export function bytes(n: number) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  const scaled = n / 1024 ** power;
  return `${scaled.toFixed(power && scaled < 100 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(ms: number) {
  if (ms < second) return `${Number(ms.toPrecision(ms < 1 ? 2 : 3))} ms`;
  if (ms < 90 * second) return `${Math.round(ms / second)} s`;
  if (ms < 90 * minute) return `${Math.round(ms / minute)} min`;
  if (ms < 2 * day) return `${Math.round(ms / hour)} h`;
  return ms < 730 * day ? `${Math.round(ms / day)} days` : `${Math.round(ms / (365 * day))} years`;
}

export function ago(when: number | string) {
  const age = now() - new Date(when).getTime();
  if (age < -5 * second) return `${duration(-age)} ahead`;
  return age < 2 * second ? "just now" : `${duration(age)} ago`;
}

export const withUnits = (text: string, units?: string) => (units ? `${text} ${units}` : text);

/** The service's messages start in lower case. */
export const sentence = (text: string) => text.replace(/^[a-z]+(?= )/, (word) => word.charAt(0).toUpperCase() + word.slice(1));

export const fromBase64 = (text: string) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
