import { getFile, save } from "../../lib/api";
import { timezone } from "../../lib/format";
import type { SeriesName } from "../../lib/types";
import { type Span, spanQuery } from "./view";

/** Saves every reading of the series. An export crosses devices with resources, so each device gets its own, and they are joined. */
export async function downloadCSV(series: SeriesName[], span: Span, onBytes: (count: number) => void) {
  const parts: Blob[] = [];
  let fileName = "";
  for (const device of new Set(series.map((s) => s.deviceName))) {
    const resource = series.filter((s) => s.deviceName === device).map((s) => s.resourceName);
    const { blob, name } = await getFile(
      "export",
      { device, resource, ...spanQuery(span), format: "csv", timezone, download: true, bom: !parts.length },
      onBytes,
    );
    const headerLength = (await blob.slice(0, 4096).text()).indexOf("\n") + 1;
    parts.push(parts.length ? blob.slice(headerLength) : blob);
    fileName = name;
  }
  save(fileName, parts);
}
