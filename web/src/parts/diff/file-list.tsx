// Every file's diff in one scrolling list, of which only the rows near the screen exist.

import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { count } from "../../format";
import { Button } from "../../ui/button";
import { Notice } from "../../ui/notice";
import { visible } from "../../ui/visible";
import { FileHeader } from "./file-header";
import { LineCell } from "./line";
import { type Line, placeOf, type Side } from "./patch";
import { estimateHeight, lineOf, type Row, rowsOf, whyFolded } from "./rows";
import type { ChangedFile, LoadFile, Note, Place } from "./types";
import { useCursor } from "./use-cursor";
import { usePatches } from "./use-patches";
import { useWindow } from "./use-window";

const READ_AHEAD = 2;
const KEYS =
  "The arrow keys choose a line, and Enter comments on it. N and P go to the next and previous file.";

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
  const offset = list.scrollOffset ?? 0;
  const top = list.getVirtualItemForOffset(offset + 1);
  const topRow = rows[top?.index ?? 0];
  // A header that has scrolled away stays at the top, until the end of its file pushes it off.
  const isHeaderAway = topRow?.type === "file" ? (top?.start ?? 0) < offset - 1 : topRow?.type !== "end";
  const pinned = isHeaderAway ? topRow?.file : undefined;
  const pinnedEnd = items.find(({ index }) => rows[index]?.type === "end" && rows[index].file === pinned);

  const fileAt = (item?: { index: number }): number => {
    const file = rows[item?.index ?? 0]?.file;
    return file ? files.indexOf(file) : 0;
  };
  const wanted = filesToRead(files, fileAt(items[0]), fileAt(top), fileAt(items.at(-1)))
    .filter(isOpen)
    .map(({ path }) => path);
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
      <section
        class="diff-scroller"
        ref={scroller}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and has keys of its own
        tabIndex={0}
        aria-label="Diff"
        aria-description={onComment && KEYS}
        onKeyDown={onKeyDown}
      >
        {pinned && (
          <div
            class="diff-pinned"
            style={{ "--room": `${(pinnedEnd?.start ?? Number.MAX_SAFE_INTEGER) - offset}px` }}
          >
            {drawHeader(pinned, true)}
          </div>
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

/** Those that are drawn, from the top of the screen down, and a few around them, so that none loads under the reader. */
function filesToRead(files: readonly ChangedFile[], first: number, top: number, last: number): ChangedFile[] {
  return [
    ...files.slice(top, last + 1 + READ_AHEAD),
    ...files.slice(Math.max(0, first - READ_AHEAD), top).reverse(),
  ];
}
