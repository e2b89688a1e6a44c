import type { Virtualizer } from "@tanstack/virtual-core";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Side } from "./patch";
import { lineOf, type Row } from "./rows";

const STEPS: Record<string, number> = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };
const FILE_STEPS: Record<string, number> = { n: 1, p: -1 };
const SIDES: Record<string, Side> = { ArrowLeft: "old", ArrowRight: "new" };

export interface Cursor {
  /** Of its row. */
  key: string;
  side: Side;
}

interface Steering {
  cursor?: Cursor;
  setCursor: (cursor: Cursor | undefined) => void;
  onKeyDown: (event: KeyboardEvent) => void;
}

/** The selected line, and the keys that move it. */
export function useCursor(
  rows: readonly Row[],
  list: Virtualizer<HTMLElement, HTMLElement>,
  comment: (row: Row, side: Side) => void,
): Steering {
  const [cursor, setCursor] = useState<Cursor>();
  const owesFocus = useRef(false);
  useLayoutEffect(() => {
    const selected =
      owesFocus.current && list.scrollElement?.querySelector<HTMLElement>(".diff-line.selected");
    if (!selected) return;
    selected.focus({ preventScroll: true });
    owesFocus.current = false;
  });

  const onKeyDown = (event: KeyboardEvent): void => {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    if (ctrlKey || metaKey || altKey || (target as Element).closest(".diff-note-row")) return;
    const [step, fileStep, side] = [STEPS[key], FILE_STEPS[key], SIDES[key] ?? cursor?.side ?? "new"];
    const top = list.getVirtualItemForOffset((list.scrollOffset ?? 0) + 1)?.index ?? 0;
    const at = list.getVirtualIndexes().find((index) => rows[index]?.key === cursor?.key);
    const row = rows[at ?? -1];
    // The focus must not be on a row when that leaves the page.
    const letGo = (): void => list.scrollElement?.focus({ preventScroll: true });
    if (step) {
      const next = seek(rows, at ?? top, step, (row) => lineOf(row, side) !== undefined);
      if (!next) return;
      owesFocus.current = true;
      setCursor({ key: next.row.key, side });
      list.scrollToIndex(seek(rows, next.index + 2 * step, step, () => true)?.index ?? next.index);
    } else if (fileStep) {
      const next = seek(rows, top, fileStep, ({ type }) => type === "file");
      letGo();
      setCursor(undefined);
      if (next) list.scrollToIndex(next.index, { align: "start" });
    } else if (row && key in SIDES) {
      owesFocus.current = true;
      setCursor({ key: row.key, side });
    } else if (row && (key === "c" || (key === "Enter" && !(target as Element).closest("button")))) {
      comment(row, side);
    } else if (row && key === "Escape") {
      letGo();
      setCursor(undefined);
    } else return;
    event.preventDefault();
  };
  return { cursor, setCursor, onKeyDown };
}

function seek(
  rows: readonly Row[],
  from: number,
  step: number,
  isWanted: (row: Row) => boolean,
): { row: Row; index: number } | undefined {
  for (let index = from + step; ; index += step) {
    const row = rows[index];
    if (!row || isWanted(row)) return row && { row, index };
  }
}
