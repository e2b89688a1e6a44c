import { structuredPatch } from "diff";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { count } from "../../format";
import { Button } from "../../ui/button";
import { coloured } from "../../ui/code";
import { highlighterFor } from "../../ui/highlight";
import { visible } from "../diff/visible";
import type { Edit } from "./call";

/** Past this many changed lines, comparing takes long and tells little. */
const MAX_COMPARED_LINES = 400;
const SHOWN_LINES = 40;
const GROWTH = 25;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "gap" };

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

export function EditLines({ lines, path }: { lines: string[]; path: string }): VNode {
  const [shown, setShown] = useState(SHOWN_LINES);
  const drawn = lines.slice(0, shown);
  const tokens = highlighterFor(path)(drawn.map((line) => visible(line.slice(1).replace(/\r$/, ""))));
  return (
    <div class="tool-output">
      <pre class="edit-lines">
        {drawn.map((line, place) => (
          <span key={place} class={KINDS[line.charAt(0)]}>
            <i>{line.charAt(0).replace("@", " ").replace("-", "−")}</i>
            <span>{coloured(tokens[place] ?? [])}</span>
          </span>
        ))}
      </pre>
      {shown < lines.length && (
        <Button kind="quiet" onClick={() => setShown(shown * GROWTH)}>
          Show more of {count(lines.length, "line")}
        </Button>
      )}
    </div>
  );
}
