import { ChevronDown, Pencil, Trash } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Api } from "../../api/types";
import { numberOf } from "../../state/board";
import { Button } from "../../ui/button";
import { useGrowing } from "../../ui/growing";
import { Icon } from "../../ui/icon";
import { Markdown } from "../../ui/markdown";
import { type Draft, DropTaskDialog, EditTaskDialog } from "./edit-dialogs";

interface Props {
  repo: string;
  plan: Draft;
}

/** Each opens to its brief, which is what the owner confirms. */
export function DraftTasks({ repo, plan }: Props): VNode {
  const [shown, more] = useGrowing(plan.tasks);
  return (
    <>
      <div class="list">
        {shown.map((task) => (
          <DraftTask key={task.id} repo={repo} plan={plan} task={task} />
        ))}
      </div>
      {more}
    </>
  );
}

function DraftTask({ repo, plan, task }: Props & { task: Api["DraftTask"] }): VNode {
  const [dialog, setDialog] = useState<"edit" | "drop">();
  const onClose = (): void => setDialog(undefined);
  const order = task.after.length > 0 ? ` · after ${task.after.map(numberOf).join(", ")}` : "";
  return (
    <details class="draft-task" aria-label={task.title}>
      <summary class="list-row">
        <span class="grows">
          {task.title}
          <span class="detail">{numberOf(task.id) + order}</span>
        </span>
        <Icon of={ChevronDown} />
      </summary>
      <div class="stack">
        <Markdown text={task.brief} />
        <div class="buttons">
          <Button kind="quiet" icon={Trash} onClick={() => setDialog("drop")}>
            Drop
          </Button>
          <Button icon={Pencil} onClick={() => setDialog("edit")}>
            Edit
          </Button>
        </div>
      </div>
      {dialog === "edit" && <EditTaskDialog repo={repo} plan={plan} task={task} onClose={onClose} />}
      {dialog === "drop" && <DropTaskDialog repo={repo} task={task} onClose={onClose} />}
    </details>
  );
}
