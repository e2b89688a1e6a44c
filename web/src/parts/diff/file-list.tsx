// Every file's diff in one scrolling list, of which only the rows near the screen exist.

import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { count } from "../../format";
import { Button } from "../../ui/button";
import { Notice } from "../../ui/notice";
import { FileHeader } from "./file-header";
import { LineCell } from "./line";
import { type Line, placeOf, type Side } from "./patch";
import { estimateHeight, lineOf, type Row, rowsOf, whyFolded } from "./rows";
import type { ChangedFile, LoadFile, Note, Place } from "./types";
import { useCursor } from "./use-cursor";
import { usePatches } from "./use-patches";
import { useWindow } from "./use-window";
import { visible } from "./visible";

/** A file, and perhaps the key of a note in it. */
export interface Destination {
  path: string;
  note?: string;
}

interface Props {
  files: readonly ChangedFile[];
  loadFile: LoadFile;
  notes: readonly Note[];
  isSplit: boolean;
  /** Each new one is scrolled to. */
  destination?: Destination;
  onComment?: (place: Place, line: Line) => void;
  onTopFile: (path: string | undefined) => void;
}

export function FileList({
  files,
  loadFile,
  notes,
  isSplit,
  destination,
  onComment,
  onTopFile,
}: Props): VNode {
  const patches = usePatches(files, loadFile);
  const [chosen, setChosen] = useState<ReadonlyMap<string, boolean>>(new Map());
  const setOpen = (path: string, open: boolean): void => setChosen((all) => new Map(all).set(path, open));
  const isOpen = (file: ChangedFile): boolean =>
    chosen.get(file.path) ?? (!whyFolded(file) || notes.some(({ path }) => path === file.path));
  const rows = useMemo(
    () => rowsOf({ files, fetched: patches.byPath, notes, isOpen, isSplit }),
    [files, patches.byPath, notes.map(({ key }) => key).join(), chosen, isSplit],
  );
  const scroller = useRef<HTMLElement>(null);
  const list = useWindow(scroller, rows, estimateHeight);
  const items = list.getVirtualItems();
  const top = list.getVirtualItemForOffset((list.scrollOffset ?? 0) + 1);
  const topRow = rows[top?.index ?? 0];

  const near = items.map(({ index }) => rows[index]?.file).filter((file) => file !== undefined);
  const above = items.filter(({ index }) => index < (top?.index ?? 0)).length;
  const wanted = [...new Set([...near.slice(above), ...near])].filter(isOpen).map(({ path }) => path);
  useEffect(() => patches.want(wanted), [files, wanted.join("\0")]);
  useEffect(() => onTopFile(topRow?.file.path), [topRow?.file.path]);

  // It is followed until its file has loaded, as only then is there room to scroll to it.
  const pending = useRef<Destination | undefined>(undefined);
  useLayoutEffect(() => {
    pending.current = destination;
    if (destination) setOpen(destination.path, true);
  }, [destination]);
  useLayoutEffect(() => {
    if (!pending.current) return;
    const { path, note } = pending.current;
    const atNote = rows.findIndex((row) => row.type === "note" && row.note === note);
    const index = atNote >= 0 ? atNote : rows.findIndex(({ file }) => file.path === path);
    if (index >= 0) list.scrollToIndex(index, { align: atNote >= 0 ? "center" : "start" });
    if (index < 0 || patches.byPath.has(path)) pending.current = undefined;
  }, [rows]);

  const comment = (row: Row, side: Side): void => {
    const line = lineOf(row, side);
    if (!line || !onComment) return;
    setCursor(undefined);
    onComment({ path: row.file.path, ...placeOf(line) }, line);
  };
  const { cursor, setCursor, onKeyDown } = useCursor(rows, list, comment);

  const drawHeader = (file: ChangedFile, isPinned = false): VNode => (
    <FileHeader
      file={file}
      status={patches.byPath.get(file.path)?.patch?.status}
      isOpen={isOpen(file)}
      onToggle={() => {
        if (isPinned)
          list.scrollToIndex(
            rows.findIndex((row) => row.file === file),
            { align: "start" },
          );
        setOpen(file.path, !isOpen(file));
      }}
    />
  );
  const drawLine = (row: Row, line: Line | undefined, side?: Side): VNode => {
    if (!line) return <div class="diff-line absent" />;
    const isSelected =
      cursor?.key === row.key &&
      (line.kind === "context" && side ? side === cursor.side : lineOf(row, cursor.side) === line);
    return (
      <LineCell
        path={row.file.path}
        line={line}
        side={side}
        isSelected={isSelected}
        onSelect={
          onComment && (() => setCursor(isSelected ? undefined : { key: row.key, side: side ?? "new" }))
        }
        onComment={onComment && (() => comment(row, side ?? "new"))}
      />
    );
  };
  const draw = (row: Row): ComponentChildren => {
    switch (row.type) {
      case "file":
        return drawHeader(row.file);
      case "line":
        return drawLine(row, row.line);
      case "pair":
        return [drawLine(row, row.old, "old"), drawLine(row, row.new, "new")];
      case "hunk":
        return (
          <p class="clipped">
            {count(row.hunk.skipped, "unchanged line")} <span>{visible(row.hunk.heading)}</span>
          </p>
        );
      case "note":
        return <div data-under={row.under}>{notes.find(({ key }) => key === row.note)?.content}</div>;
      case "remark":
        return row.text;
      case "error":
        return (
          <Notice tone="danger" text={row.text}>
            <Button onClick={() => patches.retry(row.file.path)}>Try again</Button>
          </Notice>
        );
      case "loading":
        return <div style={{ height: `${estimateHeight(row)}px` }} />;
      case "end":
        return null;
    }
  };

  return (
    <div class={onComment ? "diff-files commentable" : "diff-files"}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and has keys of its own */}
      <section class="diff-scroller" ref={scroller} tabIndex={0} aria-label="Diff" onKeyDown={onKeyDown}>
        {topRow &&
          topRow.type !== "end" &&
          top &&
          (topRow.type !== "file" || top.start < (list.scrollOffset ?? 0) - 1) && (
            <div class="diff-pinned">{drawHeader(topRow.file, true)}</div>
          )}
        <div style={{ height: `${list.getTotalSize()}px`, paddingTop: `${items[0]?.start ?? 0}px` }}>
          {items.map(({ index }) => {
            const row = rows[index];
            return (
              row && (
                <div
                  key={row.key}
                  class={`diff-row diff-${row.type}-row`}
                  ref={list.measureElement}
                  data-index={index}
                >
                  {draw(row)}
                </div>
              )
            );
          })}
        </div>
      </section>
    </div>
  );
}
