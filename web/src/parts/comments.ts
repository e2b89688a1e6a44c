// The owner's line comments, from the first keystroke until the hub has taken them.

import { visible } from "../ui/visible";
import type { Place } from "./diff/types";

const MAX_QUOTED_CHARS = 300;

export interface Comment extends Place {
  /** The commit whose diff it was written on. */
  commit: string;
  code: string;
  text: string;
}

/** A line of a commit has one comment. */
export function keyOf({ commit, side, line, path }: Omit<Comment, "code" | "text">): string {
  return `${commit} ${side} ${line} ${path}`;
}

export function quoted(code: string): string {
  const characters = [...code.slice(0, 10 * MAX_QUOTED_CHARS).trim()];
  return (
    visible(characters.slice(0, MAX_QUOTED_CHARS).join("")) +
    (characters.length > MAX_QUOTED_CHARS ? "…" : "")
  );
}

export function written(comments: readonly Comment[]): Comment[] {
  const inOrder = (a: Comment, b: Comment): number => a.path.localeCompare(b.path) || a.line - b.line;
  return comments.filter(({ text }) => text.trim()).sort(inOrder);
}

export function lineName({ side, line, commit }: Comment, current: string | null | undefined): string {
  const earlier = commit === current ? "" : ` as of the earlier commit ${commit.slice(0, 7)}`;
  return `${side === "old" ? "removed line" : "line"} ${line}${earlier}`;
}

/** Markdown for the agent. Neither a name nor the code can break out of its quotes. */
export function briefOf(comments: readonly Comment[], current: string | null | undefined): string {
  const section = (comment: Comment): string[] => [
    `${codeSpan(visible(comment.path))}, ${lineName(comment, current)}:`,
    comment.code && `    ${comment.code}`,
    comment.text.trim(),
  ];
  return written(comments).flatMap(section).filter(Boolean).join("\n\n");
}

function codeSpan(text: string): string {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const [fence, pad] = ["`".repeat(longest + 1), longest > 0 ? " " : ""];
  return fence + pad + text + pad + fence;
}
