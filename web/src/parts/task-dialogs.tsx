// The questions that an action on a task asks first.

import type { VNode } from "preact";
import { post } from "../api/http";
import type { Api } from "../api/types";
import { count } from "../format";
import { repos } from "../state/inbox";
import { draft } from "../stored";
import { FormDialog } from "../ui/dialog";
import { TextArea } from "../ui/fields";
import { Notice } from "../ui/notice";
import { toast } from "../ui/toast";

/** Line comments that have not been sent, and the same as text for the agent. */
interface Comments {
  count: number;
  brief: string;
}

interface Props {
  repo: string;
  task: Api["TaskCard"];
  comments: Comments;
  onClose: () => void;
}

export function MergeDialog({ repo, task, comments, onClose }: Props): VNode {
  const setup = repos.value?.get(repo)?.setup;
  const merge = async (): Promise<void> => {
    await post("/api/repos/{repo}/items/{id}/approve", { repo, id: task.id }, { commit: task.head ?? "" });
    toast("Approved. It lands as soon as the result has passed its checks.");
  };
  return (
    <FormDialog
      title={`Merge into ${setup?.target ?? "the target"}?`}
      verb="Merge"
      onSubmit={merge}
      onClose={onClose}
    >
      <p>
        <strong>{task.title}</strong> <code>{task.head?.slice(0, 7)}</code>
      </p>
      {setup && <p class="muted">{landing(repo, setup)}</p>}
      {task.is_unchecked && <Notice tone="attention" text="No check has tested this task." />}
      {comments.count > 0 && (
        <Notice
          tone="attention"
          text={`Your ${count(comments.count, "comment")} will not reach the agent.`}
        />
      )}
    </FormDialog>
  );
}

function landing(repo: string, { target, is_remote, method, style }: Api["RepoSetup"]): string {
  const shape = { merge: "", squash: ", as one commit", rebase: ", rebased" }[style];
  if (method === "pr") return `It goes to ${target} of ${repo} through a pull request${shape}.`;
  if (method === "command") return `Your merge command lands it on ${target} of ${repo}${shape}.`;
  return is_remote
    ? `It is pushed to ${target} of ${repo}${shape}. Pull to see it in your checkout.`
    : `It lands on the local branch ${target} of ${repo}${shape}. Your uncommitted changes stay as they are.`;
}

interface NoteProps extends Props {
  action: "rework" | "reject";
  onCommentsSent: () => void;
}

export function NoteDialog({ action, repo, task, comments, onCommentsSent, onClose }: NoteProps): VNode {
  const typed = draft(`note:${repo}:${task.id}`);
  const note = [typed.value.trim(), comments.count && comments.brief].filter(Boolean).join("\n\n");
  const hasReason = task.phase === "rework_pending";
  const send = async (): Promise<void> => {
    const params = { repo, id: task.id };
    if (action === "rework") await post("/api/repos/{repo}/items/{id}/rework", params, { note });
    else await post("/v1/repos/{repo}/items/{id}/reject", params, { note });
    typed.value = "";
    onCommentsSent();
    toast(action === "rework" ? "Sent back to the agent." : "Rejected.");
  };
  return (
    <FormDialog
      title={action === "rework" ? "Send back to the agent" : "Reject"}
      verb={action === "rework" ? "Send back" : "Reject"}
      disabled={!note && !hasReason}
      onSubmit={send}
      onClose={onClose}
    >
      {action === "reject" && <p class="muted">Your note goes to the agent unless the plan is paused.</p>}
      {hasReason && <p class="muted">The agent is told what went wrong. You can add to that.</p>}
      <TextArea label="Note" placeholder="What should change?" value={typed} autofocus={!comments.count} />
      {comments.count > 0 && <pre>{comments.brief}</pre>}
    </FormDialog>
  );
}

interface CancelProps {
  kind: "task" | "plan";
  repo: string;
  item: { id: string; title: string };
  onClose: () => void;
}

export function CancelDialog({ kind, repo, item, onClose }: CancelProps): VNode {
  const cancel = (): Promise<unknown> => post("/v1/repos/{repo}/items/{id}/cancel", { repo, id: item.id });
  return (
    <FormDialog
      title={`Cancel this ${kind}?`}
      verb={`Cancel ${kind}`}
      dangerous
      onSubmit={cancel}
      onClose={onClose}
    >
      <p>
        <strong>{item.title}</strong>
      </p>
      <p class="muted">
        {kind === "plan" ? "Its open tasks stop and never run again." : "It stops and never runs again."} The
        work done so far is kept.
      </p>
    </FormDialog>
  );
}
