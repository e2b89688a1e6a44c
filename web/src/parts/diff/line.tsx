import { MessageSquarePlus } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count } from "../../format";
import { Button } from "../../ui/button";
import { highlighterFor } from "../../ui/highlight";
import { visible } from "../../ui/visible";
import { type Line, placeOf, type Side } from "./patch";
import { type Piece, piecesOf } from "./pieces";

/** Of a minified line, this much is drawn at a time. */
const SHOWN_CHARS = 3000;
const SIGNS = { added: "+", removed: "−", context: "" };

interface Props {
  path: string;
  line: Line;
  /** Set in a split view. */
  side?: Side;
  isSelected: boolean;
  onSelect?: () => void;
  onComment?: () => void;
}

export function LineCell({ path, line, side, isSelected, onSelect, onComment }: Props): VNode {
  const [shown, setShown] = useState(SHOWN_CHARS);
  const highlight = highlighterFor(path);
  const hidden = line.text.length - shown;
  const code = useMemo(
    () => (hidden > 0 ? visible(line.text.slice(0, shown)) : piecesOf(line, highlight).map(drawPiece)),
    [line, highlight, shown],
  );
  const tap = (event: MouseEvent): void => {
    const [target, cell] = [event.target as Element, event.currentTarget as Element];
    if (target.closest("button") || getSelection()?.isCollapsed === false) return;
    const isByMouse = (event as PointerEvent).pointerType === "mouse";
    if (isByMouse && target.closest(".diff-number")) onComment?.();
    else onSelect?.();
    requestAnimationFrame(() => cell.querySelector(":scope > .button")?.scrollIntoView({ block: "nearest" }));
  };
  return (
    // biome-ignore lint/a11y: the list has the keys, and moves the focus here
    <div class={`diff-line ${line.kind}${isSelected ? " selected" : ""}`} tabIndex={-1} onClick={tap}>
      <span class="diff-number">{side ? line[side] : placeOf(line).line}</span>
      <span class="diff-sign" data-sign={SIGNS[line.kind]}>
        {line.kind !== "context" && <span class="unseen">{line.kind}</span>}
      </span>
      <span class="diff-code" style={{ "--indent": indentOf(line) }}>
        {code}
        {line.isUnended && <span class="diff-aside">no newline at the end</span>}
        {hidden > 0 && (
          <Button onClick={() => setShown(shown * 4)}>
            Show more of {count(line.text.length, "character")}
          </Button>
        )}
      </span>
      {isSelected && onComment && (
        <Button kind="primary" icon={MessageSquarePlus} onClick={onComment}>
          Comment on line {placeOf(line).line}
        </Button>
      )}
    </div>
  );
}

/** In columns. What wraps is indented a little further. */
function indentOf({ text }: Line): number {
  return (/^[ \t]{0,40}/.exec(text)?.[0] ?? "").replaceAll("\t", "    ").length;
}

function drawPiece({ text, style, isChanged }: Piece, place: number, all: Piece[]): ComponentChildren {
  // A file with CRLF endings shows them only where they are what changed.
  const shown = visible(place === all.length - 1 && !isChanged ? text.replace(/\r$/, "") : text);
  if (isChanged) return <mark class={style}>{shown}</mark>;
  return style ? <span class={style}>{shown}</span> : shown;
}
