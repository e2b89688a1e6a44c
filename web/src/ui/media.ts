import { type ReadonlySignal, signal } from "@preact/signals";

/** Whether the desktop layout is in use. The style sheets switch at the same width. */
export const isWide = matches("(min-width: 900px)");

/** Whether typing is done on the screen, where Enter starts a new line and a keyboard covers the page. */
export const isTouch = matchMedia("(pointer: coarse)").matches;

export function matches(condition: string): ReadonlySignal<boolean> {
  const query = matchMedia(condition);
  const holds = signal(query.matches);
  query.addEventListener("change", () => {
    holds.value = query.matches;
  });
  return holds;
}
