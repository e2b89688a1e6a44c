import type { Signal } from "@preact/signals";
import { stored } from "../stored";
import { type Comment, keyOf } from "./comments";

const NONE: Comment[] = [];

/** A task's unsent comments, in this browser. */
export function savedComments(repo: string, task: string): Signal<Comment[]> {
  return stored(`comments:${repo}:${task}`, NONE);
}

/** One that was changed meanwhile, as in another tab, stays. */
export function removeComments(saved: Signal<Comment[]>, gone: readonly Comment[]): void {
  const isGone = (each: Comment): boolean =>
    gone.some((it) => keyOf(it) === keyOf(each) && it.text === each.text);
  saved.value = saved.peek().filter((each) => !isGone(each));
}
