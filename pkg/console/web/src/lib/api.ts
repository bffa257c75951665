// Calls to the service. Addresses are relative, so the console works under any path prefix.
import { isInteger, isSafeNumber, parse, stringify } from "lossless-json";

type Scalar = string | number | bigint | boolean;
export type Query = Record<string, Scalar | Scalar[] | undefined>;

/** Reads JSON, with a bigint for each integer that a number would round. */
export const fromJSON = (text: string): unknown =>
  parse(text, null, {
    parseNumber: (digits) => (isInteger(digits) && !isSafeNumber(digits) ? BigInt(digits) : Number(digits)),
    onDuplicateKey: ({ newValue }) => newValue,
  });

export const toJSON = (value: unknown, indent?: number) => stringify(value, null, indent) ?? "";

export function encode(query: Query) {
  const params = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value !== undefined && value !== "") params.append(name, String(value));
  }
  return params.toString();
}

/** A template for paths, which encodes the names put into it. */
export const path = (parts: TemplateStringsArray, ...names: Scalar[]) =>
  String.raw(parts, ...names.map((name) => encodeURIComponent(String(name))));

const tokenKey = `historian-token:${location.pathname}`;
export const token = () => sessionStorage.getItem(tokenKey) ?? localStorage.getItem(tokenKey);

export function keepToken(value: string | null, lasting = false) {
  sessionStorage.removeItem(tokenKey);
  localStorage.removeItem(tokenKey);
  if (value) (lasting ? localStorage : sessionStorage).setItem(tokenKey, value);
}

/** The window gets this event when the token has stopped working. */
export const refusedEvent = "token-refused";

let skew = 0;

/** The time in milliseconds by the service's clock, which is the one that stamps the data. */
export const now = () => Date.now() + skew;

function noteClock(response: Response, sent: number) {
  // The header is cut to the second, and was written at some moment since the request left.
  const stamp = Date.parse(response.headers.get("Date") ?? "");
  if (stamp) skew = stamp > Date.now() + 2000 || stamp < sent - 3000 ? stamp + 1000 - Date.now() : 0;
}

async function request(route: string, query: Query, init: RequestInit) {
  const [bearer, search, sent] = [token(), encode(query), Date.now()];
  const headers = {
    ...(init.body ? { "Content-Type": "application/json" } : {}),
    ...(bearer ? { Authorization: `Bearer ${bearer}` } : {}),
  };
  const response = await fetch(`api/v3/${route}${search && "?"}${search}`, { ...init, headers, cache: "no-store" }).catch(() => {
    throw new Error("The historian does not answer. Check that it is running, and the network.");
  });
  noteClock(response, sent);
  if (response.ok) return response;
  if (response.status === 401 && route !== "access") dispatchEvent(new Event(refusedEvent));
  const reply = await response.json().catch(() => ({}));
  throw new Error(reply.message ?? `The answer was ${response.status} ${response.statusText}.`, { cause: response.status });
}

export async function get<T>(route: string, query: Query = {}, signal?: AbortSignal) {
  return fromJSON(await (await request(route, query, { signal })).text()) as T;
}

export async function send<T>(method: string, route: string, body?: unknown, query: Query = {}) {
  const response = await request(route, query, { method, body: body === undefined ? undefined : toJSON(body) });
  return fromJSON(await response.text()) as T;
}

/** Fetches a file whole, since a link could not carry the token. It fails if the file breaks off. */
export async function getFile(route: string, query: Query, onBytes: (count: number) => void) {
  const response = await request(route, query, {});
  const counter = new TransformStream<Uint8Array>({
    transform(chunk, out) {
      onBytes(chunk.length);
      out.enqueue(chunk);
    },
  });
  const blob = await new Response(response.body?.pipeThrough(counter)).blob().catch(() => {
    throw new Error("The download broke off, and nothing was saved.");
  });
  return { blob, name: response.headers.get("Content-Disposition")?.match(/filename="(.+)"/)?.[1] ?? route };
}

/** Sends a file, and hands over each line of the answer as it comes. Unlike fetch, this tells how much has been sent. */
export function upload<T>(route: string, query: Query, file: Blob, onSent: (share: number) => void, onLine: (line: T) => void) {
  return new Promise<void>((resolve, reject) => {
    const call = new XMLHttpRequest();
    let taken = 0;
    function takeLines() {
      const end = call.responseText.lastIndexOf("\n") + 1;
      for (const line of call.responseText.slice(taken, end).split("\n")) if (line) onLine(fromJSON(line) as T);
      taken = end;
    }
    call.upload.onprogress = (event) => onSent(event.loaded / event.total);
    call.onprogress = () => call.status === 200 && takeLines();
    call.onerror = () => reject(new Error("The connection broke off. It is safe to send the file again."));
    call.onload = async () => {
      if (call.status === 200) return resolve(takeLines());
      if (call.status === 401) dispatchEvent(new Event(refusedEvent));
      const reply = await new Response(call.responseText).json().catch(() => ({}));
      reject(new Error(reply.message ?? `The answer was ${call.status} ${call.statusText}.`));
    };
    call.open("POST", `api/v3/${route}?${encode(query)}`);
    call.setRequestHeader("Content-Type", "application/octet-stream");
    if (token()) call.setRequestHeader("Authorization", `Bearer ${token()}`);
    call.send(file);
  });
}

/** Offers a download. Its type is never one that a browser would show as a page. */
export function save(name: string, parts: BlobPart[]) {
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
