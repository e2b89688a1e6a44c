import { useSignal, useSignalEffect } from "@preact/signals";
import { Pencil, Trash2 } from "lucide";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { type Comment, keyOf } from "../../parts/comments";
import { Button } from "../../ui/button";
import { TextArea } from "../../ui/fields";
import type { Comments } from "./use-comments";

interface Props {
  comment: Comment;
  comments: Comments;
}

export function CommentCard({ comment, comments }: Props): VNode {
  if (comments.editing === keyOf(comment)) return <Editor comment={comment} comments={comments} />;
  return (
    <div class="line-note comment">
      <p class="grows">{comment.text}</p>
      <Button kind="quiet" icon={Pencil} label="Edit comment" onClick={() => comments.edit(comment)} />
    </div>
  );
}

function Editor({ comment, comments }: Props): VNode {
  const [text, form] = [useSignal(comment.text), useRef<HTMLFormElement>(null)];
  useSignalEffect(() => comments.write(comment, text.value));
  useLayoutEffect(() => form.current?.querySelector("textarea")?.focus({ preventScroll: true }), []);
  // Scrolling may take it off the page and bring it back, which must not pull the reader to it.
  const shownText = useRef(comment.text || undefined);
  useEffect(() => {
    if (shownText.current !== comment.text) form.current?.scrollIntoView({ block: "nearest" });
    shownText.current = comment.text;
  }, [comment.text]);
  const finish = (): void => {
    form.current?.closest<HTMLElement>(".diff-scroller")?.focus({ preventScroll: true });
    comments.finish();
  };
  return (
    <form
      class="comment-editor"
      ref={form}
      onSubmit={(event) => {
        event.preventDefault();
        finish();
      }}
    >
      <TextArea
        label={`Comment on line ${comment.line}`}
        placeholder="What should change here?"
        rows={2}
        value={text}
        onKeyDown={(event) => event.key === "Escape" && finish()}
      />
      <div class="row">
        <Button
          kind="quiet"
          icon={Trash2}
          label="Delete comment"
          onClick={() => {
            comments.remove([comment]);
            finish();
          }}
        />
        <Button submits kind="primary">
          Done
        </Button>
      </div>
    </form>
  );
}
