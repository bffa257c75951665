import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useMay } from "../lib/hooks";
import type { Role } from "../lib/types";
import { Icon, type IconName } from "./icon";

interface ButtonProps {
  kind?: "primary" | "danger" | "quiet" | "link";
  icon?: IconName;
  /** The name of a button that has no text. */
  label?: string;
  needs?: Role;
  disabled?: boolean;
  pressed?: boolean;
  /** Without it, the button submits its form. */
  onClick?: () => void;
  children?: ComponentChildren;
}

export function Button({ kind, icon, label, needs = "viewer", disabled, pressed, onClick, children }: ButtonProps) {
  const may = useMay(needs);
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={`button ${kind ?? ""} ${children ? "" : "square"}`}
      aria-label={label}
      aria-pressed={pressed}
      title={may ? label : `Needs the ${needs} role`}
      disabled={disabled || !may}
      onClick={onClick}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

interface Input {
  label: string;
  value: string | undefined;
  onChange: (value: string) => void;
}

/** The labels of options, by value. */
type Options = Record<string, string>;

export const Tabs = ({ label, value, options, onChange }: Input & { options: Options }) => (
  <fieldset class="tabs" aria-label={label}>
    {Object.entries(options).map(([option, text]) => (
      <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
        {text}
      </button>
    ))}
  </fieldset>
);

export const Select = ({ label, value, options, onChange }: Input & { options: Options }) => (
  <label class="field">
    <span>{label}</span>
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {Object.entries(options).map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  </label>
);

interface FieldProps extends Input {
  type?: "text" | "password" | "date" | "datetime-local";
  hint?: string;
  example?: string;
  required?: boolean;
  disabled?: boolean;
  code?: boolean;
  rows?: number;
}

export function Field({ label, value = "", onChange, type, hint, example, code, rows, ...rest }: FieldProps) {
  const shared = {
    ...rest,
    value,
    "aria-label": label,
    placeholder: example,
    class: code || rows ? "code" : "",
    spellcheck: false,
    autocapitalize: "off" as const,
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: either branch is a control
    <label class="field">
      <span>{label}</span>
      {rows ? (
        <textarea rows={rows} {...shared} />
      ) : (
        <input {...shared} type={type as "text"} step={type === "datetime-local" ? 1 : undefined} />
      )}
      {hint && <small class="muted">{hint}</small>}
    </label>
  );
}

const typingPause = 150;

/** Reports its text once the typing pauses. */
export function Search({ label, value = "", onChange }: Input) {
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === value) setTyped(undefined);
    if (typed === undefined || typed === value) return;
    const timer = setTimeout(() => onChange(typed), typingPause);
    return () => clearTimeout(timer);
  }, [typed, value]);
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={typed ?? value}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

interface Toggle {
  checked: boolean;
  onChange: (checked: boolean) => void;
}

export const Check = ({ checked, onChange, disabled, children }: Toggle & { disabled?: boolean; children: ComponentChildren }) => (
  <label class="check">
    <input type="checkbox" checked={checked} disabled={disabled} onChange={(event) => onChange(event.currentTarget.checked)} />
    <span>{children}</span>
  </label>
);

export function Switch({ label, checked, onChange, needs }: Toggle & { label: string; needs: Role }) {
  const may = useMay(needs);
  return (
    <button
      type="button"
      role="switch"
      class="switch"
      aria-label={label}
      aria-checked={checked}
      disabled={!may}
      onClick={() => onChange(!checked)}
    />
  );
}
