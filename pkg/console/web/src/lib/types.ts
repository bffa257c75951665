// The parts of the API's answers that several pages read. res/openapi describes them all.

/** A number that may have more digits than a JavaScript number holds. */
export type Exact = number | bigint;

export type Role = "viewer" | "operator" | "admin";

export interface Page {
  totalCount: number;
  next?: string;
}

export interface SeriesName {
  deviceName: string;
  resourceName: string;
}

export interface Series extends SeriesName {
  valueType: string;
  units: string;
  first: Exact;
  last: Exact;
}

export interface Reading extends SeriesName {
  origin: Exact;
  valueType: string;
  units?: string;
  value?: string | null;
  binaryValue?: string | null;
  mediaType?: string;
  objectValue?: unknown;
  flags?: string[];
  original?: Record<string, unknown>;
}

export interface Aggregate extends SeriesName {
  valueType: string;
  units: string;
  skippedCount: number;
  time: Exact[];
  interval?: Exact;
  gaps?: { start: Exact; end: Exact }[];
  rollups?: { start: Exact; end: Exact };
}

/** An aggregate with the functions that were asked for. */
export type With<Functions extends string> = Aggregate & Record<Functions, (Exact | null)[]>;

export interface Alert extends Partial<SeriesName> {
  id: number;
  rule: string;
  state: "firing" | "resolved";
  severity: "minor" | "normal" | "critical";
  message: string;
  origin: Exact;
  firedAt: string;
  resolvedAt?: string;
  acknowledgedAt?: string;
  comment?: string;
}

export interface Forwarder {
  name: string;
  type: string;
  address: string;
  state: "running" | "retrying" | "paused";
  backlog: number;
  lagSeconds: number;
  gapEvents: number;
  setAside: number;
  lastError?: string;
}

export interface Status {
  counters: Record<
    "received" | "stored" | "duplicates" | "deadLetters" | "droppedByRule" | "refused" | "returned" | "shed" | "pending",
    number
  >;
  ingest: {
    readingsStored: number;
    lagSeconds: number;
    stalled: boolean;
    deadLettersKept: number;
    oddClocks?: { deviceName: string; unit: string }[];
  };
  store: { bytes: number; readings: number; devices: number; series: number; lastCommit?: string };
  disk: { usedPercent?: number; roomBytes?: number; filling?: boolean; full?: boolean; daysLeft?: number };
  resources: { uptimeSeconds: number; cpuPercent?: number; memoryBytes: number };
  retention: { maxAgeSeconds?: number; maxSize?: number; error?: string };
  settings?: { refused?: string; restartNeeded?: string[] };
  bus: {
    disabled?: boolean;
    type: string;
    address: string;
    connected: boolean;
    outages: { start: string; end?: string; cause: string; lastError?: string }[];
  };
  alerts?: { firing: number; unacknowledged: number };
  forwarders?: Forwarder[];
  control: { enabled: boolean };
}

export const isNumeric = (valueType: string) => /^(u?int|float)\d+$/i.test(valueType);
