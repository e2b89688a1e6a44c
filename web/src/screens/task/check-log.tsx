import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Request, watch } from "../../api/link";
import { readAnsi } from "../../ui/ansi";
import { coloured } from "../../ui/code";
import { Pending } from "../../ui/notice";

const MAX_CHARS = 128 << 10;
const MAX_LINES = 2000;
const NEAR_END_PX = 24;

interface Log {
  text?: string;
  isCut?: boolean;
  error?: string;
}

/** The end of a check's output. It follows what is added, unless the reader has scrolled up. */
export function CheckLog({ of, label }: { of: Request<"WatchCheckLog">; label: string }): VNode {
  const [{ text, isCut, error }, setLog] = useState<Log>({});
  useEffect(
    () =>
      watch("WatchCheckLog", {
        request: () => of,
        onReply: ({ log }) =>
          setLog((last) =>
            endOf(
              log.continues ? (last.text ?? "") + log.text : log.text,
              log.continues ? last.isCut : log.is_cut,
            ),
          ),
        onFailure: (error) => setLog({ error }),
      }),
    [],
  );
  const [box, isFollowing] = [useRef<HTMLElement>(null), useRef(true)];
  useLayoutEffect(() => {
    if (isFollowing.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  const drawn = useMemo(() => coloured(readAnsi(text?.trimEnd() ?? "")), [text]);
  if (text === undefined) return <Pending error={error} />;
  return (
    <section
      class="check-log"
      ref={box}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
      tabIndex={0}
      aria-label={`Output of ${label}`}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isFollowing.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
      }}
    >
      {isCut && <p class="detail">Only the end of the output is shown.</p>}
      {text.trim() ? <pre>{drawn}</pre> : <p class="detail">No output.</p>}
    </section>
  );
}

function endOf(whole: string, wasCut: boolean | undefined): Log {
  const text = whole.slice(-MAX_CHARS).split("\n").slice(-MAX_LINES).join("\n");
  return { text, isCut: wasCut || text.length < whole.length };
}
