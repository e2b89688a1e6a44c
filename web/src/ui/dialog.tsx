import { X } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button, useAction } from "./button";
import { Notice } from "./notice";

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
  const [busy, submit] = useAction(
    () => onSubmit().then(dialog.onClose),
    (error) => setError(error.message),
  );
  return (
    <Dialog {...dialog}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (!disabled) submit();
        }}
      >
        {dialog.children}
        {error && <Notice tone="danger" text={error} />}
        <footer class="buttons">
          {extra}
          <Button submits kind={dangerous ? "danger" : "primary"} busy={busy} disabled={disabled}>
            {verb}
          </Button>
        </footer>
      </form>
    </Dialog>
  );
}
