import { type Signal, useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { type Got, post } from "../../api/http";
import type { Api } from "../../api/types";
import { draft } from "../../stored";
import { Button } from "../../ui/button";
import { FormDialog } from "../../ui/dialog";
import { TextArea, TextInput } from "../../ui/fields";
import { AfterField } from "./after-field";

/** A plan with its texts, which its card leaves out. */
export type Draft = Got<"/api/repos/{repo}/items/{id}/draft">;

interface Props {
  repo: string;
  plan: Draft;
  onClose: () => void;
}

export function EditPlanDialog({ repo, plan, onClose }: Props): VNode {
  const [title, request] = [useEdit(plan.title), useEdit(plan.request, `request-of:${repo}:${plan.id}`)];
  const save = async (): Promise<void> => {
    const changes = { title: title.change, request: request.change };
    if (title.change === undefined && request.change === undefined) return;
    await post("/api/repos/{repo}/items/{id}/edit-plan", { repo, id: plan.id }, changes);
    request.forget();
  };
  return (
    <FormDialog title="Edit the request" verb="Save" onSubmit={save} onClose={onClose}>
      <TextInput label="Title" placeholder="Title" required value={title.text} />
      <TextArea label="Request" rows={6} value={request.text} />
    </FormDialog>
  );
}

export function EditTaskDialog({ repo, plan, task, onClose }: Props & { task: Api["DraftTask"] }): VNode {
  const [title, brief] = [useEdit(task.title), useEdit(task.brief, `brief-of:${repo}:${task.id}`)];
  const after = useSignal(task.after);
  const save = async (): Promise<void> => {
    const changes = { title: title.change, brief: brief.change, after: after.value };
    await post("/api/repos/{repo}/items/{id}/edit-task", { repo, id: task.id }, changes);
    brief.forget();
  };
  return (
    <FormDialog
      title="Edit the task"
      verb="Save"
      onSubmit={save}
      onClose={onClose}
      extra={brief.change !== undefined && <Button onClick={brief.undo}>Restore brief</Button>}
    >
      <TextInput label="Title" placeholder="Title" required value={title.text} />
      <TextArea label="Brief" rows={6} value={brief.text} />
      <AfterField tasks={plan.tasks.filter(({ id }) => id !== task.id)} after={after} />
    </FormDialog>
  );
}

export function DropTaskDialog({
  repo,
  task,
  onClose,
}: Omit<Props, "plan"> & { task: Api["DraftTask"] }): VNode {
  const drop = (): Promise<unknown> => post("/api/repos/{repo}/items/{id}/drop", { repo, id: task.id });
  return (
    <FormDialog title="Drop this task?" verb="Drop task" dangerous onSubmit={drop} onClose={onClose}>
      <p>“{task.title}” leaves the plan. The other tasks keep their order.</p>
    </FormDialog>
  );
}

interface Edit {
  text: Signal<string>;
  /** Undefined while the text is as it was found, so that saving leaves another's edit of it alone. */
  change?: string;
  undo: () => void;
  forget: () => void;
}

/** With a `name`, a change outlives the page until it is forgotten. */
function useEdit(current: string, name?: string): Edit {
  const [[found], kept] = [useState(current), name ? draft(name) : undefined];
  const text = useSignal(kept?.peek() || found);
  const change = text.value === found ? undefined : text.value;
  const keep = (value = ""): void => {
    if (kept) kept.value = value;
  };
  useLayoutEffect(() => keep(change), [change]);
  const undo = (): void => {
    text.value = found;
  };
  return { text, change, undo, forget: keep };
}
