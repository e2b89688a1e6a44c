import type { VNode } from "preact";
import { type Comment, keyOf, lineName } from "../../parts/comments";
import { Button } from "../../ui/button";
import { Dialog } from "../../ui/dialog";
import { visible } from "../../ui/visible";
import { CommentCard } from "./comment-card";
import type { Comments } from "./use-comments";

interface Props {
  /** Those that were written on another commit than the one shown. */
  earlier: readonly Comment[];
  comments: Comments;
  onClose: () => void;
}

export function EarlierComments({ earlier, comments, onClose }: Props): VNode {
  return (
    <Dialog title="Comments on an earlier commit" onClose={onClose}>
      <div class="stack">
        <p class="muted">
          Their lines may have moved. They go to the agent with your next rework, unless you delete them.
        </p>
        {earlier
          .toSorted((a, b) => keyOf(a).localeCompare(keyOf(b), "en", { numeric: true }))
          .map((comment) => (
            <div key={keyOf(comment)} class="earlier-comment">
              <p class="detail">
                {visible(comment.path)}, {lineName(comment, comment.commit)} of{" "}
                <code>{comment.commit.slice(0, 7)}</code>
              </p>
              {comment.code && <pre>{comment.code}</pre>}
              <CommentCard comment={comment} comments={comments} />
            </div>
          ))}
        <footer class="buttons">
          <Button kind="danger" onClick={() => comments.remove(earlier)}>
            Delete them
          </Button>
        </footer>
      </div>
    </Dialog>
  );
}
