import { useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../lib/hooks";
import { Button } from "./controls";
import { Failure, type Parent } from "./layout";

interface DialogProps extends Parent {
  title: string;
  onClose: () => void;
  /** The text of the button that calls onSubmit. The dialog closes if that succeeds, and else shows why not. */
  verb?: string;
  onSubmit?: () => unknown;
  danger?: boolean;
  wide?: boolean;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, verb, onSubmit, danger, wide, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction();
  const close = () => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  function submit(event: Event) {
    event.preventDefault();
    if (onSubmit) action.run(async () => Promise.resolve(onSubmit()).then(close));
  }

  return (
    <dialog ref={dialog} class={wide ? "wide" : ""} aria-label={title} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <h2>{title}</h2>
        {children}
        <footer class="row end">
          <Failure error={action.error} />
          <Button onClick={close}>{verb ? "Cancel" : "Done"}</Button>
          {verb && (
            <Button kind={danger ? "danger" : "primary"} disabled={action.busy}>
              {verb}
            </Button>
          )}
        </footer>
      </form>
    </dialog>
  );
}
