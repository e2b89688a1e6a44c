import { Ban, Check, Ellipsis, GitMerge, type IconNode, Play, RefreshCw, Undo2, X } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post } from "../api/http";
import type { Api } from "../api/types";
import { count } from "../format";
import { Button } from "../ui/button";
import { Dialog } from "../ui/dialog";
import { briefOf, written } from "./comments";
import { removeComments, savedComments } from "./saved-comments";
import { CancelDialog, MergeDialog, NoteDialog } from "./task-dialogs";

type Action = Api["TaskAction"];
type Asked = "approve" | "rework" | "reject" | "cancel";

const LOOKS: Record<Action, [text: string, icon: IconNode]> = {
  approve: ["Merge", GitMerge],
  rework: ["Rework", Undo2],
  reject: ["Reject", X],
  recheck: ["Recheck", RefreshCw],
  start: ["Start now", Play],
  retry: ["Try again", RefreshCw],
  confirm: ["Accept", Check],
  adopt: ["Accept the edit", Check],
  "reset-budget": ["Reset budget", RefreshCw],
  cancel: ["Cancel task", Ban],
};

interface Props {
  repo: string;
  task: Api["TaskCard"];
}

/** The task's two likeliest actions as buttons, and the rest behind a third. */
export function TaskActions({ repo, task }: Props): VNode | null {
  const saved = savedComments(repo, task.id);
  const unsent = written(saved.value);
  const comments = { count: unsent.length, brief: briefOf(unsent, task.head) };
  const onCommentsSent = (): void => removeComments(saved, unsent);
  // The card as it was when the dialog opened: that is what the owner is deciding on.
  const [open, setOpen] = useState<{ dialog: Asked | "more"; task: Api["TaskCard"] }>();
  const actions = task.actions ?? [];
  const [shown, more] = [actions.slice(0, 2), actions.slice(2)];
  // While its checks run, nothing is asked of the owner.
  const likeliest = task.lane === "checking" && actions[0] === "rework" ? undefined : actions[0];
  const main = comments.count && shown.includes("rework") ? "rework" : likeliest;
  const onClose = (): void => setOpen(undefined);

  const act = (action: Action): Promise<unknown> | undefined => {
    if (action === "approve" || action === "rework" || action === "reject" || action === "cancel") {
      setOpen({ dialog: action, task });
      return;
    }
    const path =
      action === "confirm"
        ? "/v1/repos/{repo}/items/{id}/confirm"
        : (`/api/repos/{repo}/items/{id}/${action}` as const);
    return post(path, { repo, id: task.id }).finally(onClose);
  };
  const button = (action: Action): VNode => (
    <Button
      key={action}
      kind={action === main && action !== "cancel" ? "primary" : "plain"}
      icon={comments.count && shown.includes(action) ? undefined : LOOKS[action][1]}
      onClick={() => act(action)}
    >
      {action === "rework" && comments.count ? `Send ${count(comments.count, "comment")}` : LOOKS[action][0]}
    </Button>
  );

  if (actions.length === 0) return null;
  return (
    <div class="buttons">
      {more.length > 0 && (
        <Button icon={Ellipsis} label="More actions" onClick={() => setOpen({ dialog: "more", task })} />
      )}
      {shown.toReversed().map(button)}
      {open?.dialog === "more" && (
        <Dialog title="More actions" onClose={onClose}>
          <div class="stack">{more.map(button)}</div>
        </Dialog>
      )}
      {open?.dialog === "approve" && (
        <MergeDialog repo={repo} task={open.task} comments={comments} onClose={onClose} />
      )}
      {(open?.dialog === "rework" || open?.dialog === "reject") && (
        <NoteDialog action={open.dialog} {...{ repo, task, comments, onCommentsSent, onClose }} />
      )}
      {open?.dialog === "cancel" && <CancelDialog kind="task" repo={repo} item={task} onClose={onClose} />}
    </div>
  );
}
