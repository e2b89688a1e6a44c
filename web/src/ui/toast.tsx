import { signal } from "@preact/signals";
import { X } from "lucide";
import type { VNode } from "preact";
import { Icon } from "./icon";
import { Words } from "./words";

const SHOWN_FOR_MS = 4000;

interface Toast {
  text: string;
  isError: boolean;
}

const shown = signal<Toast | undefined>(undefined);

/** Says that something was done, and goes away. */
export function toast(text: string): void {
  const own = { text, isError: false };
  shown.value = own;
  setTimeout(() => shown.value === own && dismiss(), SHOWN_FOR_MS);
}

/** Stays until it is dismissed or replaced. */
export function toastError(error: unknown): void {
  shown.value = { text: error instanceof Error ? error.message : String(error), isError: true };
}

function dismiss(): void {
  shown.value = undefined;
}

function showPopover(element: HTMLElement | null): void {
  element?.showPopover();
}

export function Toasts(): VNode {
  const current = shown.value;
  return (
    <section aria-label="Messages" aria-live="polite">
      {current && (
        // A popover, so that it shows above an open dialog.
        <div
          key={current}
          ref={showPopover}
          popover="manual"
          class={current.isError ? "toast error" : "toast"}
        >
          <p>
            <Words text={current.text} />
          </p>
          {current.isError && (
            <button type="button" class="button quiet square" aria-label="Dismiss" onClick={dismiss}>
              <Icon of={X} />
            </button>
          )}
        </div>
      )}
    </section>
  );
}
