import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { count } from "../../format";
import { readAnsi } from "../../ui/ansi";
import { Button } from "../../ui/button";
import { coloured } from "../../ui/code";

const SHOWN_LINES = 16;
const SHOWN_CHARS = 2000;
/** Each tap shows this many times as much, so that megabytes are drawn only for one who insists. */
const GROWTH = 25;

/** What a tool printed: at first only its start, or with `fromEnd`, its end. */
export function Output({ text, fromEnd }: { text: string; fromEnd?: boolean }): VNode {
  const [scale, setScale] = useState(1);
  const [lines, chars] = [SHOWN_LINES * scale, SHOWN_CHARS * scale];
  const whole = text.trimEnd();
  const shown = fromEnd
    ? whole.slice(-chars).split("\n").slice(-lines).join("\n")
    : whole.slice(0, chars).split("\n", lines).join("\n");
  const more = shown.length < whole.length && (
    <Button kind="quiet" onClick={() => setScale(scale * GROWTH)}>
      {shown.includes("\n") ? `Show more of ${count(whole.split("\n").length, "line")}` : "Show more"}
    </Button>
  );
  return (
    <div class="tool-output">
      {fromEnd && more}
      <pre>{coloured(readAnsi(shown))}</pre>
      {!fromEnd && more}
    </div>
  );
}
