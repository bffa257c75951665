// The frames that pages are made of, and their loading, empty and error states.
import type { ComponentChildren } from "preact";
import { count, sentence } from "../lib/format";
import type { Loaded } from "../lib/hooks";
import { change } from "../lib/route";
import { Button } from "./controls";
import { Icon, type IconName } from "./icon";

export type Tone = "good" | "warn" | "bad" | "info";

export interface Parent {
  children?: ComponentChildren;
}

export const Header = ({ title, about, children }: Parent & { title: string; about?: ComponentChildren }) => (
  <header class="page-header">
    <div>
      <h1>{title}</h1>
      {about && <p class="muted">{about}</p>}
    </div>
    <div class="row">{children}</div>
  </header>
);

export const Card = ({ title, aside, children }: Parent & { title?: ComponentChildren; aside?: ComponentChildren }) => (
  <section class="card">
    {title && (
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
    )}
    {children}
  </section>
);

export const Badge = ({ tone, children }: Parent & { tone?: Tone }) => <span class={`badge ${tone ?? ""}`}>{children}</span>;

export const Swatch = ({ color }: { color: string }) => <i class="swatch" style={{ background: `var(--${color})` }} />;

export const Notice = ({ tone, children }: Parent & { tone: Tone }) => (
  <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
    <Icon name={tone} />
    <div>{children}</div>
  </div>
);

export const Failure = ({ error }: { error?: Error }) =>
  error ? (
    <Notice tone="bad">
      <span class="message">{sentence(error.message)}</span>
    </Notice>
  ) : null;

export const Empty = ({ icon, title, children }: Parent & { icon: IconName; title: string }) => (
  <div class="empty">
    <Icon name={icon} />
    <h3>{title}</h3>
    {children && <div class="muted">{children}</div>}
  </div>
);

/** Shows data once it is there. Old data stays, dimmed, while newer is on its way or has failed. */
export function Await<T>({ from, children }: { from: Loaded<T>; children: (data: T) => ComponentChildren }) {
  return (
    <>
      {from.error && (
        <Notice tone="bad">
          {sentence(from.error.message)}{" "}
          <Button kind="link" onClick={from.reload}>
            Try again
          </Button>
        </Notice>
      )}
      {from.data === undefined ? (
        !from.error && <output class="loading">Loading…</output>
      ) : (
        <div class="stack" aria-busy={from.stale || !!from.error}>
          {children(from.data)}
        </div>
      )}
    </>
  );
}

/** Headings that start with > are those of numbers. On a phone, cards turns each row into a block. */
export const Table = ({ head, cards, children }: Parent & { head: string[]; cards?: boolean }) => (
  <div class="scroll">
    <table class={cards ? "cards" : ""}>
      <thead>
        <tr>
          {head.map((name) => (
            <th key={name} class={name.startsWith(">") ? "number" : ""}>
              {name.replace(/^>/, "")}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
);

/** Moves the page's offset parameter. */
export function Pager({ offset, size, total }: { offset: number; size: number; total: number }) {
  if (offset === 0 && total <= size) return null;
  return (
    <nav class="row end" aria-label="Pages">
      <span class="muted">
        {count(Math.min(offset + 1, total))}–{count(Math.min(offset + size, total))} of {count(total)}
      </span>
      <Button
        icon="left"
        label="Previous page"
        disabled={offset === 0}
        onClick={() => change({ offset: Math.max(0, offset - size) || undefined })}
      />
      <Button icon="right" label="Next page" disabled={offset + size >= total} onClick={() => change({ offset: offset + size })} />
    </nav>
  );
}
