// One file's unified diff, as git writes it.

export type Side = "old" | "new";

export interface Line {
  kind: "context" | "added" | "removed";
  /** Its number on each side that it is on. */
  old?: number;
  new?: number;
  text: string;
  /** It ends its file, with no newline. */
  isUnended?: boolean;
  /** The line that it replaced, or that replaced it. */
  partner?: Line;
  hunk: Hunk;
  /** In its hunk. */
  index: number;
}

export interface Hunk {
  /** What git takes for the enclosing function. */
  heading: string;
  /** How many unchanged lines lie between it and the hunk before, or the top. */
  skipped: number;
  lines: Line[];
}

export interface Patch {
  status: "added" | "deleted" | "modified";
  isBinary: boolean;
  /** Set if the mode changed. */
  newMode?: string;
  hunks: Hunk[];
}

const HUNK_HEADER = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)/s;

export function parsePatch(text: string): Patch {
  const patch: Patch = { status: "modified", isBinary: false, hunks: [] };
  const next = { old: 1, new: 1 };
  let hunk: Hunk | undefined;
  for (const row of text.replace(/\n$/, "").split("\n")) {
    const [header, old, start, heading = ""] = HUNK_HEADER.exec(row) ?? [];
    if (header) {
      hunk = { heading: heading.trim(), skipped: Math.max(0, Number(start) - next.new), lines: [] };
      patch.hunks.push(hunk);
      [next.old, next.new] = [Number(old), Number(start)];
    } else if (!hunk || row.startsWith("diff --git ")) {
      hunk = undefined;
      readHeader(patch, row);
    } else if (row.startsWith("\\")) {
      const last = hunk.lines.at(-1);
      if (last) last.isUnended = true;
    } else {
      const kind = row.startsWith("+") ? "added" : row.startsWith("-") ? "removed" : "context";
      hunk.lines.push({
        kind,
        old: kind === "added" ? undefined : next.old++,
        new: kind === "removed" ? undefined : next.new++,
        text: row.slice(1),
        hunk,
        index: hunk.lines.length,
      });
    }
  }
  for (const { lines } of patch.hunks) findPartners(lines);
  return patch;
}

function readHeader(patch: Patch, row: string): void {
  // A file that became a link is deleted and then added.
  if (row.startsWith("new file mode ")) patch.status = patch.status === "deleted" ? "modified" : "added";
  else if (row.startsWith("deleted file mode ")) patch.status = "deleted";
  else if (row.startsWith("new mode ")) patch.newMode = row.slice("new mode ".length);
  else if (row.startsWith("Binary files ")) patch.isBinary = true;
}

function findPartners(lines: Line[]): void {
  for (const { old, new: added } of sideBySide(lines)) {
    if (old && added && old !== added) [old.partner, added.partner] = [added, old];
  }
}

/** Each run of removed lines beside the added lines that follow it. An unchanged line is on both sides. */
export function sideBySide(lines: readonly Line[]): Partial<Record<Side, Line>>[] {
  const pairs: Partial<Record<Side, Line>>[] = [];
  let unpaired = 0;
  for (const line of lines) {
    const waiting = pairs[unpaired];
    if (line.kind === "context") unpaired = pairs.push({ old: line, new: line });
    else if (line.kind === "removed") pairs.push({ old: line });
    else if (!waiting) unpaired = pairs.push({ new: line });
    else {
      waiting.new = line;
      unpaired++;
    }
  }
  return pairs;
}

/** A removed line is known by its old number, and any other by its new one. */
export function placeOf(line: Line): { side: Side; line: number } {
  return line.new === undefined ? { side: "old", line: line.old ?? 0 } : { side: "new", line: line.new };
}
