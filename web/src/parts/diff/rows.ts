// A whole change as one flat list, so that one window on it bounds what is drawn.

import { type Hunk, type Line, type Patch, type Side, sideBySide } from "./patch";
import type { ChangedFile, Note } from "./types";
import type { Fetched } from "./use-patches";

const LINE_PX = 20;
const LARGE_FILE_LINES = 1500;
const GENERATED = /(\.lock|-lock\.(json|yaml)|\.min\.(js|css)|\.map|(^|\/)go\.sum)$/;

export type Row = { key: string; file: ChangedFile } & (
  | { type: "file" | "loading" | "end" }
  | { type: "hunk"; hunk: Hunk }
  | { type: "line"; line: Line }
  | { type: "pair"; old?: Line; new?: Line }
  | { type: "note"; note: string; under?: Side }
  | { type: "remark" | "error"; text: string }
);

interface Layout {
  files: readonly ChangedFile[];
  fetched: ReadonlyMap<string, Fetched>;
  notes: readonly Note[];
  isOpen: (file: ChangedFile) => boolean;
  isSplit: boolean;
}

export function rowsOf({ files, fetched, notes, isOpen, isSplit }: Layout): Row[] {
  const rows: Row[] = [];
  const noted = new Set(notes.map(({ path }) => path));
  for (const file of files) {
    rows.push({ type: "file", key: keyOf(file, "file"), file });
    const ownNotes = noted.has(file.path) ? notes.filter(({ path }) => path === file.path) : [];
    if (isOpen(file)) addBody(rows, file, fetched.get(file.path), ownNotes, isSplit);
    rows.push({ type: "end", key: keyOf(file, "end"), file });
  }
  return rows;
}

function addBody(
  rows: Row[],
  file: ChangedFile,
  fetched: Fetched | undefined,
  notes: Note[],
  isSplit: boolean,
): void {
  if (!fetched) {
    rows.push({ type: "loading", key: keyOf(file, "loading"), file });
    return;
  }
  const { patch, isTruncated, error } = fetched;
  const addText = (type: "remark" | "error", text: string | undefined): unknown =>
    text && rows.push({ type, key: keyOf(file, text), file, text });
  const addNotes = (isHere: (note: Note) => boolean, isPaired = false): void => {
    for (const { key, side } of notes.filter(isHere)) {
      rows.push({ type: "note", key: keyOf(file, key), file, note: key, under: isPaired ? side : undefined });
    }
  };
  const hunks = patch?.hunks ?? [];
  addText("error", error);
  addText("remark", patch && remarkOn(patch, file));
  addNotes(({ side, line }) => !hunks.some(({ lines }) => lines.some((each) => each[side] === line)));
  for (const [place, hunk] of hunks.entries()) {
    if (hunk.skipped > 0) rows.push({ type: "hunk", key: keyOf(file, `hunk ${place}`), file, hunk });
    // A file that is all new, or all gone, would leave one side empty.
    const isPaired = isSplit && patch?.status === "modified";
    for (const pair of isPaired
      ? sideBySide(hunk.lines)
      : hunk.lines.map((line) => ({ old: line, new: line }))) {
      const key = keyOf(file, `${pair.old?.old} ${pair.new?.new}`);
      if (isPaired) rows.push({ type: "pair", key, file, ...pair });
      else if (pair.new) rows.push({ type: "line", key, file, line: pair.new });
      addNotes(({ side, line }) => pair[side]?.[side] === line, isPaired);
    }
  }
  addText("remark", isTruncated ? "The rest of this file's diff is too long to show." : undefined);
}

function remarkOn({ isBinary, newMode, hunks, status }: Patch, file: ChangedFile): string | undefined {
  if (isBinary) return "A binary file.";
  if (newMode) return newMode.endsWith("755") ? "Now executable." : "No longer executable.";
  if (hunks.length > 0) return undefined;
  return file.renamed_from && status === "modified" ? "Its contents are the same." : "An empty file.";
}

function keyOf(file: ChangedFile, part: string): string {
  return `${file.path}\0${part}`;
}

/** The line of a row, on that side if there is one. */
export function lineOf(row: Row | undefined, side: Side): Line | undefined {
  if (row?.type === "pair") return row[side] ?? row.old ?? row.new;
  return row?.type === "line" ? row.line : undefined;
}

/** Why a file is folded at first, if it is. */
export function whyFolded({ path, added, removed }: ChangedFile): string | undefined {
  if (GENERATED.test(path)) return "generated";
  return added + removed > LARGE_FILE_LINES ? "large" : undefined;
}

export function estimateHeight(row: Row | undefined): number {
  switch (row?.type) {
    case "loading":
      return LINE_PX * Math.min(row.file.added + row.file.removed + 2, 100);
    case "file":
    case "remark":
      return 44;
    case "end":
      return 12;
    default:
      return LINE_PX;
  }
}
