// What surrounds a task: its plan, the tasks before and after it, its attempts and what they cost.

import { ChevronRight } from "lucide";
import type { VNode } from "preact";
import { Budget } from "../../parts/budget";
import { planPath } from "../../paths";
import { numberOf, useBoard } from "../../state/board";
import { Icon } from "../../ui/icon";
import { Section } from "../../ui/section";
import { AttemptList } from "./attempts";
import { TaskLinks } from "./task-links";
import type { TaskProps } from "./types";
import { Usage } from "./usage";
import type { TaskData } from "./use-task";
import { useTicks } from "./use-ticks";
import { Workspace } from "./workspace";

const SPENDING_EVERY_MS = 5000;

export function Facts({ repo, task, detail, history }: TaskProps & TaskData): VNode {
  const { plans, tasks } = useBoard(repo);
  const plan = plans?.get(task.plan);
  const looks = useTicks(SPENDING_EVERY_MS, () => task.lane === "doing", [task.lane]);
  const attempts = history.data?.attempts ?? [];
  const next = [...(tasks?.values() ?? [])]
    .filter(({ after }) => after?.includes(task.id))
    .map(({ id }) => id);
  return (
    <>
      <TaskLinks title="Comes after" repo={repo} ids={task.after ?? []} />
      <TaskLinks title="Comes before" repo={repo} ids={next} />
      {attempts.length > 0 && (
        <Section title="Attempts">
          <AttemptList repo={repo} task={task} attempts={attempts} detail={detail.data} />
        </Section>
      )}
      {detail.data && attempts.length > 0 && <Usage task={task} detail={detail.data} />}
      <Budget
        repo={repo}
        id={task.id}
        scope="task"
        isOpen={task.lane !== "done"}
        inputs={[detail.data, looks]}
      />
      <Section title="Plan">
        <div class="list">
          <a class="list-row" href={planPath(repo, task.plan)}>
            <div class="grows">
              {plan?.title ?? task.plan}
              <p class="detail">
                {numberOf(task.plan)}
                {plan && ` · task ${task.place + 1} of ${plan.task_count} · ${plan.priority}`}
              </p>
            </div>
            <Icon of={ChevronRight} />
          </a>
        </div>
      </Section>
      <Workspace repo={repo} task={task} />
    </>
  );
}
