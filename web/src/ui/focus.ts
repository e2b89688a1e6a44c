import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

/**
 * When the element leaves the page with the focus in it, the focus goes to its `heir`, or else to the
 * screen's title. Left on the body, it would take a screen reader back to the top of the page.
 */
export function useFocusHeir(
  ref: RefObject<HTMLElement | null>,
  heir?: (leaving: HTMLElement) => HTMLElement | null | undefined,
): void {
  useLayoutEffect(() => {
    const element = ref.current;
    return () => {
      if (!element?.contains(document.activeElement)) return;
      const next = heir?.(element);
      queueMicrotask(() => {
        if (document.activeElement !== document.body) return;
        (next?.isConnected ? next : document.querySelector("h1"))?.focus({ preventScroll: true });
      });
    };
  }, []);
}
