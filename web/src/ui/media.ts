import { signal } from "@preact/signals";

const query = matchMedia("(min-width: 900px)");

/** Whether the desktop layout is in use. The style sheets switch at the same width. */
export const isWide = signal(query.matches);

/** Whether typing is done on the screen, where Enter starts a new line and a keyboard covers the page. */
export const isTouch = matchMedia("(pointer: coarse)").matches;

query.addEventListener("change", () => {
  isWide.value = query.matches;
});
