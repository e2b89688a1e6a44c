import { useState } from "preact/hooks";
import { type Comment, keyOf } from "../../parts/comments";
import { removeComments, savedComments } from "../../parts/saved-comments";
import type { TaskProps } from "./types";

export interface Comments {
  all: readonly Comment[];
  /** The key of the one whose editor is open. */
  editing?: string;
  /** Adds it, unless its line has a comment already. */
  edit: (comment: Comment) => void;
  write: (comment: Comment, text: string) => void;
  /** Closes the editor. A comment with no text goes. */
  finish: () => void;
  remove: (comments: readonly Comment[]) => void;
}

export function useComments({ repo, task }: TaskProps): Comments {
  const saved = savedComments(repo, task.id);
  const [editing, setEditing] = useState<string>();
  const keep = (isKept: (comment: Comment) => unknown): void => {
    saved.value = saved.peek().filter(isKept);
  };
  return {
    all: saved.value.filter((comment) => comment.text.trim() || keyOf(comment) === editing),
    editing,
    edit: (comment) => {
      keep(({ text }) => text.trim());
      if (!saved.peek().some((each) => keyOf(each) === keyOf(comment)))
        saved.value = [...saved.peek(), comment];
      setEditing(keyOf(comment));
    },
    write: (comment, text) => {
      saved.value = [...saved.peek().filter((each) => keyOf(each) !== keyOf(comment)), { ...comment, text }];
    },
    finish: () => {
      keep(({ text }) => text.trim());
      setEditing(undefined);
    },
    remove: (gone) => removeComments(saved, gone),
  };
}
