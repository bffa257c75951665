import { save, toJSON } from "../lib/api";
import { bytes, fromBase64 } from "../lib/format";
import type { Reading } from "../lib/types";
import { Button } from "./controls";
import { Badge } from "./layout";

/** The kinds of picture that can hold no script. Any other binary value can only be saved. */
const pictures = /^image\/(png|jpeg|gif|webp|bmp)$/i;

/** Floats come as 2.150000e+01. Everything else is shown as it was sent. */
function plain({ value, valueType }: Reading) {
  const isFloat = /^float\d+$/i.test(valueType) && /e/i.test(value ?? "") && Number.isFinite(Number(value));
  return isFloat ? String(Number(value)) : (value ?? "null");
}

function Binary({ reading, brief }: { reading: Reading; brief?: boolean }) {
  const { mediaType = "binary", deviceName, resourceName, origin } = reading;
  const data = reading.binaryValue ?? "";
  const isPicture = pictures.test(mediaType);
  const name = `${deviceName}-${resourceName}-${origin}.${isPicture ? mediaType.slice(6) : "bin"}`;
  const about = `${mediaType}, ${bytes(Math.floor((data.replace(/=+$/, "").length * 3) / 4))}`;
  const picture = isPicture && <img class="picture" src={`data:${mediaType};base64,${data}`} alt={`${resourceName} of ${deviceName}`} />;
  if (brief) return picture || <span class="muted">{about}</span>;
  return (
    <span class="row">
      {picture}
      <Button kind="link" icon="download" onClick={() => save(name, [fromBase64(data)])}>
        {about}
      </Button>
    </span>
  );
}

/** A reading's value, of any type. A brief one fits on a line. */
export function Value({ reading, brief }: { reading: Reading; brief?: boolean }) {
  const { objectValue, binaryValue, units, flags } = reading;
  return (
    <span class={brief ? "value brief" : "value"}>
      {binaryValue ? (
        <Binary reading={reading} brief={brief} />
      ) : objectValue !== undefined ? (
        <code>{toJSON(objectValue, brief ? undefined : 2)}</code>
      ) : (
        <>
          <b>{plain(reading)}</b> {units && <span class="muted">{units}</span>}
        </>
      )}{" "}
      {flags && <Badge tone="warn">{brief ? "flagged" : flags.join(", ")}</Badge>}
    </span>
  );
}
