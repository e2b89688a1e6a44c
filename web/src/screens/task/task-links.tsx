import type { VNode } from "preact";
import { TaskBadge } from "../../parts/task-status";
import { taskPath } from "../../paths";
import { useBoard } from "../../state/board";
import { Section } from "../../ui/section";

export function TaskLinks({
  title,
  repo,
  ids,
}: {
  title: string;
  repo: string;
  ids: readonly string[];
}): VNode | null {
  const { tasks } = useBoard(repo);
  if (ids.length === 0) return null;
  return (
    <Section title={title}>
      <div class="list">
        {ids.map((id) => {
          const task = tasks?.get(id);
          return (
            <a key={id} class="list-row" href={taskPath(repo, id)}>
              <span class="grows">{task?.title ?? id}</span>
              {task && <TaskBadge task={task} />}
            </a>
          );
        })}
      </div>
    </Section>
  );
}
