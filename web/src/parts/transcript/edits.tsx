import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { count } from "../../format";
import { Button } from "../../ui/button";
import { coloured } from "../../ui/code";
import { highlighterFor } from "../../ui/highlight";
import { visible } from "../../ui/visible";

const SHOWN_LINES = 40;
const GROWTH = 25;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "gap" };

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
