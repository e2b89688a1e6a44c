import { X } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { connection } from "../api/link";
import { Button, useAction } from "./button";
import { Form } from "./fields";
import { Notice } from "./notice";
import { toastError } from "./toast";

interface Props {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

/** Open for as long as it is rendered. On a phone it is a sheet at the bottom. */
export function Dialog({ title, onClose, children }: Props): VNode {
  const [ref, titleId] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      aria-labelledby={titleId}
      // The event also comes, late, for a dialog that has just made way for another.
      onClose={() => ref.current?.isConnected && onClose()}
      onMouseDown={(event) => event.target === ref.current && onClose()}
    >
      <div class="dialog-body">
        <header>
          <h2 id={titleId}>{title}</h2>
          <Button kind="quiet" icon={X} label="Close" onClick={onClose} />
        </header>
        {children}
      </div>
    </dialog>
  );
}

interface FormProps extends Props {
  /** What the main button says. */
  verb: string;
  /** The dialog closes once this succeeds, and shows why if it does not. */
  onSubmit: () => Promise<unknown>;
  dangerous?: boolean;
  disabled?: boolean;
  /** Beside the main button. */
  extra?: ComponentChildren;
}

export function FormDialog({ verb, onSubmit, dangerous, disabled, extra, ...dialog }: FormProps): VNode {
  const [error, setError] = useState<string>();
  // It may be closed while it waits for the hub, and another dialog opened in its place.
  const isOpen = useRef(true);
  useLayoutEffect(
    () => () => {
      isOpen.current = false;
    },
    [],
  );
  const [busy, submit] = useAction(
    () => onSubmit().then(() => isOpen.current && dialog.onClose()),
    (error) => (isOpen.current ? setError(error.message) : toastError(error)),
  );
  return (
    <Dialog {...dialog}>
      <Form class="stack" onSubmit={() => disabled || submit()}>
        {dialog.children}
        {error && !busy && <Notice tone="danger" text={error} />}
        {busy && connection.value === "reconnecting" && (
          <Notice
            tone="attention"
            text="The hub is out of reach. This is sent once it is back, even if you close it."
          />
        )}
        <footer class="buttons">
          {extra}
          <Button submits kind={dangerous ? "danger" : "primary"} busy={busy} disabled={disabled}>
            {verb}
          </Button>
        </footer>
      </Form>
    </Dialog>
  );
}
