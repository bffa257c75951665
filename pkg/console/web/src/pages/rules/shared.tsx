// What rules and alert rules have in common: a name, patterns, a switch, and an editor that is a form or JSON.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { fromJSON, path, send, toJSON } from "../../lib/api";
import { useAction } from "../../lib/hooks";
import type { Role } from "../../lib/types";
import { Button, Field, Switch, Tabs } from "../../ui/controls";
import { Dialog } from "../../ui/dialog";
import { Failure } from "../../ui/layout";

export interface Named {
  name: string;
  description?: string;
  enabled?: boolean;
  device?: string;
  profile?: string;
  resource?: string;
}

/** A kind of rule: its route, what users call it, and who may change one. */
export interface Kind {
  route: string;
  noun: string;
  needs: Role;
}

/** Drops the empty texts that a form leaves behind. */
export const pruned = <T extends object>(fields: T) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== "" && value !== undefined)) as T;

export function parseObject<T>(text: string, what: string) {
  let value: unknown;
  try {
    value = fromJSON(text);
  } catch (error) {
    throw new Error(`${what} is not JSON: ${(error as Error).message}`);
  }
  if (!value || typeof value !== "object" || Array.isArray(value)) throw new Error(`${what} must be a JSON object.`);
  return value as T;
}

export const RuleName = ({ rule }: { rule: Named }) => (
  <th>
    {rule.name}
    <small class="muted line">
      {[rule.device ?? "any device", rule.profile && `profile ${rule.profile}`, rule.resource].filter(Boolean).join(" · ")}
    </small>
  </th>
);

export interface FormProps<R> {
  draft: R;
  update: (changes: Partial<R>) => void;
}

interface EditorProps<R> {
  kind: Kind;
  /** A rule with no name is a new one. */
  rule: R;
  form: (props: FormProps<R>) => ComponentChildren;
  /** Goes below the form or the JSON. current throws if the JSON is broken. */
  extra?: (current: () => R) => ComponentChildren;
  onClose: () => void;
}

export function Editor<R extends Named>({ kind, rule, form, extra, onClose }: EditorProps<R>) {
  const [draft, setDraft] = useState(rule);
  const [json, setJSON] = useState<string>();
  const switching = useAction();
  const update = (changes: Partial<Named> | Partial<R>) => setDraft((before) => ({ ...before, ...changes }));
  const current = () => (json === undefined ? pruned(draft) : parseObject<R>(json, "The rule"));
  const save = () => (rule.name ? send("PUT", kind.route + path`/name/${rule.name}`, current()) : send("POST", kind.route, current()));

  const showAs = (mode: string) =>
    switching.run(async () => {
      setDraft(current());
      setJSON(mode === "json" ? toJSON(current(), 2) : undefined);
    });

  return (
    <Dialog title={rule.name ? `Edit ${rule.name}` : `New ${kind.noun}`} verb="Save" wide onSubmit={save} onClose={onClose}>
      {json === undefined ? (
        <>
          <div class="fields">
            <Field label="Name" required disabled={!!rule.name} value={draft.name} onChange={(name) => update({ name })} />
            <Field label="Description" value={draft.description} onChange={(description) => update({ description })} />
          </div>
          <div class="fields">
            <Field label="Device" example="any, or such as oven-*" value={draft.device} onChange={(device) => update({ device })} />
            <Field label="Profile" example="any" value={draft.profile} onChange={(profile) => update({ profile })} />
            <Field label="Resource" example="any" value={draft.resource} onChange={(resource) => update({ resource })} />
          </div>
          {form({ draft, update })}
        </>
      ) : (
        <Field label="Rule as JSON" rows={14} value={json} onChange={setJSON} />
      )}
      {extra?.(current)}
      <Failure error={switching.error} />
      <div class="corner">
        <Tabs label="Editor" value={json === undefined ? "form" : "json"} options={{ form: "Form", json: "JSON" }} onChange={showAs} />
      </div>
    </Dialog>
  );
}

/** The controls of a list's rows. reload is called after each change. */
export function useRuleControls<R extends Named>(kind: Kind, reload: () => void) {
  const [editing, setEditing] = useState<R>();
  const [deleting, setDeleting] = useState<R>();
  const action = useAction();
  const call = (method: string, route: string, body?: unknown) => action.run(() => send(method, kind.route + route, body).finally(reload));
  return {
    call,
    editing,
    edit: setEditing,
    stopEditing() {
      setEditing(undefined);
      reload();
    },
    toggle: (rule: R) => (
      <Switch
        label={`Enable ${rule.name}`}
        needs={kind.needs}
        checked={rule.enabled !== false}
        onChange={(on) => call("PUT", path`/name/${rule.name}/enable/${on}`)}
      />
    ),
    buttons: (rule: R) => (
      <>
        <Button kind="quiet" icon="edit" label={`Edit ${rule.name}`} needs={kind.needs} onClick={() => setEditing(rule)} />
        <Button kind="quiet" icon="trash" label={`Delete ${rule.name}`} needs={kind.needs} onClick={() => setDeleting(rule)} />
      </>
    ),
    feedback: (
      <>
        <Failure error={action.error} />
        {deleting && (
          <Dialog
            title={`Delete ${deleting.name}?`}
            verb="Delete"
            danger
            onSubmit={() => send("DELETE", kind.route + path`/name/${deleting.name}`).then(reload)}
            onClose={() => setDeleting(undefined)}
          >
            <p>To keep the {kind.noun} for later, switch it off instead.</p>
          </Dialog>
        )}
      </>
    ),
  };
}
