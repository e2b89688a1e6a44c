import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { highlighterFor, type Token } from "./highlight";

/** Highlighted text, for inside a `pre`. `language` is a language's name or a file's path. */
export function Code({ text, language }: { text: string; language: string }): VNode {
  const highlight = highlighterFor(language);
  const draw = (): ComponentChildren =>
    highlight(text.split("\n")).map((tokens, place) => [place > 0 && "\n", coloured(tokens)]);
  return <code>{useMemo(draw, [text, highlight])}</code>;
}

/** One highlighted line. */
export function coloured(tokens: Token[]): ComponentChildren {
  return tokens.map(({ text, style }) => (style ? <span class={style}>{text}</span> : text));
}
