import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { post } from "../../api/http";
import type { Api } from "../../api/types";
import { type Worker, WorkerFields } from "../../parts/worker-fields";
import { draft } from "../../stored";
import { FormDialog } from "../../ui/dialog";
import { TextArea } from "../../ui/fields";
import { AfterField } from "./after-field";

interface Props {
  repo: string;
  plan: string;
  /** Those that the plan has already. */
  tasks: Api["TaskCard"][];
  onClose: () => void;
}

export function AddTaskDialog({ repo, plan, tasks, onClose }: Props): VNode {
  const [brief, worker] = [draft(`task-of:${repo}:${plan}`), useSignal<Worker>({})];
  const after = useSignal<string[]>([]);
  const add = async (): Promise<void> => {
    await post(
      "/api/repos/{repo}/items/{id}/tasks",
      { repo, id: plan },
      { brief: brief.value, after: after.value, ...worker.value },
    );
    brief.value = "";
  };
  return (
    <FormDialog
      title="Add a task"
      verb="Add task"
      disabled={!brief.value.trim()}
      onSubmit={add}
      onClose={onClose}
    >
      <TextArea label="Brief" placeholder="What should the agent do?" value={brief} autofocus />
      <div class="fields">
        <WorkerFields repo={repo} worker={worker} />
      </div>
      <AfterField tasks={tasks} after={after} />
    </FormDialog>
  );
}
