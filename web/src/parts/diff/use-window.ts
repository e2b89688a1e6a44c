import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from "@tanstack/virtual-core";
import type { RefObject } from "preact";
import { useCallback, useLayoutEffect, useState } from "preact/hooks";

/** Says which of `rows` are near the screen. The row at the top stays put when others come and go. */
export function useWindow<Row extends { key: string }>(
  scroller: RefObject<HTMLElement | null>,
  rows: readonly Row[],
  estimate: (row: Row | undefined) => number,
): Virtualizer<HTMLElement, HTMLElement> {
  const [, setChanges] = useState(0);
  const options = {
    count: rows.length,
    getItemKey: useCallback((index: number) => rows[index]?.key ?? index, [rows]),
    estimateSize: (index: number) => estimate(rows[index]),
    getScrollElement: () => scroller.current,
    onChange: () => setChanges((count) => count + 1),
    overscan: 16,
    // Only this mode anchors by key. With no threshold to meet, it never clings to the end.
    anchorTo: "end" as const,
    scrollEndThreshold: Number.NEGATIVE_INFINITY,
    scrollToFn: elementScroll,
    observeElementRect,
    observeElementOffset,
  };
  const [list] = useState(() => new Virtualizer<HTMLElement, HTMLElement>(options));
  list.setOptions(options);
  useLayoutEffect(() => list._didMount(), []);
  useLayoutEffect(() => list._willUpdate());
  return list;
}
