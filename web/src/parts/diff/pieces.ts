// A line cut into pieces, by its syntax and by the words that changed. Only lines on the screen are worked out.

import { diffArrays } from "diff";
import type { Highlighter, Token } from "../../ui/highlight";
import type { Hunk, Line } from "./patch";

/** Lines are highlighted together, for the sake of comments and strings that span several. */
const BLOCK_LINES = 300;
const MAX_COMPARED_CHARS = 2000;
const MAX_WORD_EDITS = 60;
/** With less in common it is another line, and marks would only be noise. */
const MIN_SHARED = 0.4;
const WORD = /[\p{L}\p{M}\p{N}_]+|[ \t]+|./gsu;

export interface Piece extends Token {
  isChanged?: boolean;
}

type Range = [start: number, end: number];

const highlighted = new WeakMap<Hunk, { by: Highlighter; tokens: Map<Line, Token[]> }>();

export function piecesOf(line: Line, highlight: Highlighter): Piece[] {
  const ranges = changedRanges(line);
  const pieces: Piece[] = [];
  let offset = 0;
  for (const { text, style } of tokensOf(line, highlight)) {
    const [start, end] = [offset, offset + text.length];
    const cut = (to: number, isChanged: boolean): void => {
      if (to <= offset) return;
      pieces.push({ text: text.slice(offset - start, to - start), style, isChanged });
      offset = to;
    };
    for (const range of ranges) {
      cut(Math.min(range[0], end), false);
      cut(Math.min(range[1], end), true);
    }
    cut(end, false);
  }
  return pieces;
}

function tokensOf(line: Line, by: Highlighter): Token[] {
  const known = highlighted.get(line.hunk);
  const tokens = known?.by === by ? known.tokens : new Map<Line, Token[]>();
  highlighted.set(line.hunk, { by, tokens });
  if (!tokens.has(line)) {
    const start = line.index - (line.index % BLOCK_LINES);
    const otherSide = line.kind === "removed" ? "added" : "removed";
    const block = line.hunk.lines.slice(start, start + BLOCK_LINES).filter(({ kind }) => kind !== otherSide);
    const found = by(block.map(({ text }) => text));
    for (const [place, each] of block.entries()) tokens.set(each, found[place] ?? []);
  }
  return tokens.get(line) ?? [];
}

function changedRanges({ kind, text, partner }: Line): Range[] {
  if (!partner || text.length + partner.text.length > MAX_COMPARED_CHARS) return [];
  const [before, after] = kind === "removed" ? [text, partner.text] : [partner.text, text];
  const words = (line: string): string[] => line.match(WORD) ?? [];
  const ranges: Range[] = [];
  let [offset, shared] = [0, 0];
  for (const change of diffArrays(words(before), words(after), { maxEditLength: MAX_WORD_EDITS }) ?? []) {
    const part = change.value.join("");
    if (kind === "removed" ? change.added : change.removed) continue;
    const last = ranges.at(-1);
    if (!change.added && !change.removed) shared += inkOf(part);
    else if (last && inkOf(text.slice(last[1], offset)) === 0) last[1] = offset + part.length;
    else ranges.push([offset, offset + part.length]);
    offset += part.length;
  }
  return 2 * shared >= MIN_SHARED * (inkOf(before) + inkOf(after)) ? ranges : [];
}

function inkOf(text: string): number {
  return text.replace(/\s/g, "").length;
}
