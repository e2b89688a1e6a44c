import { structuredPatch } from "diff";
import { type Edit, editsOf } from "./call";

/** Past this many changed lines, comparing takes long and tells little. */
const MAX_COMPARED_LINES = 400;

/** Each starts with `+`, `-`, a space, or `@` for a heading. An edit may be a fragment, so none has a number. */
export function linesOf(edits: Edit[]): string[] {
  const hasSeveralFiles = new Set(edits.map((edit) => edit.path)).size > 1;
  const hunks = edits.flatMap((edit) =>
    hunksOf(edit).map((lines) => [`@${hasSeveralFiles ? edit.path : "⋯"}`, ...lines]),
  );
  return hunks.flat().slice(hasSeveralFiles ? 0 : 1);
}

function hunksOf(edit: Edit): string[][] {
  const [old = "", next = ""] = [edit.old, edit.new].map((text) => text.replace(/[^\n]$/, "$&\n"));
  const patch = structuredPatch("", "", old, next, "", "", { context: 3, maxEditLength: MAX_COMPARED_LINES });
  const signed = (sign: string, text: string): string[] =>
    text
      .split("\n")
      .slice(0, -1)
      .map((line) => sign + line);
  return patch?.hunks.map((hunk) => hunk.lines) ?? [[...signed("-", old), ...signed("+", next)]];
}

/** The lines of what a call with these arguments would change. */
export function linesOfInput(input: Record<string, unknown>): string[] {
  return linesOf(editsOf(input));
}
