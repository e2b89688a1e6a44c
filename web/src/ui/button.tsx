import { type IconNode, LoaderCircle } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { useFocusHeir } from "./focus";
import { Icon } from "./icon";
import { toastError } from "./toast";

interface Props {
  /** While a promise that it returns is pending, the button is busy. A failure is shown in a toast. */
  onClick?: () => unknown;
  kind?: "primary" | "plain" | "quiet" | "danger";
  icon?: IconNode;
  /** The name of a button that has only an icon. */
  label?: string;
  submits?: boolean;
  busy?: boolean;
  disabled?: boolean;
  children?: ComponentChildren;
}

export function Button({ onClick, kind = "plain", icon, label, submits, children, ...state }: Props): VNode {
  const [isRunning, run] = useAction(onClick);
  const busy = isRunning || state.busy;
  const ref = useRef<HTMLButtonElement>(null);
  useFocusHeir(ref);
  return (
    <button
      ref={ref}
      type={submits ? "submit" : "button"}
      class={`button ${kind}${children ? "" : " square"}`}
      aria-label={label}
      title={label}
      aria-busy={busy}
      disabled={state.disabled}
      onClick={run}
    >
      {busy ? <Icon of={LoaderCircle} spins /> : icon && <Icon of={icon} />}
      {children}
    </button>
  );
}

/** Whether `action` is running, and a function that runs it unless it is. */
export function useAction(
  action: (() => unknown) | undefined,
  onError: (error: Error) => void = toastError,
): [boolean, () => void] {
  const [isRunning, setRunning] = useState(false);
  const run = (): void => {
    const result = isRunning ? undefined : action?.();
    if (!(result instanceof Promise)) return;
    setRunning(true);
    result.catch(onError).finally(() => setRunning(false));
  };
  return [isRunning, run];
}
