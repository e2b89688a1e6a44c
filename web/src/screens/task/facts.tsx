// What surrounds a task: its plan, the tasks before and after it, its attempts and what they cost.

import { ChevronRight } from "lucide";
import type { VNode } from "preact";

import { planPath } from "../../paths";
import { numberOf, useBoard } from "../../state/board";
import { Icon } from "../../ui/icon";
import { AttemptList } from "./attempts";
import { Section } from "./section";
import { TaskLinks } from "./task-links";
import type { TaskProps } from "./types";
import { Usage } from "./usage";
import type { TaskData } from "./use-task";
import { Workspace } from "./workspace";

export function Facts({ repo, task, detail, history }: TaskProps & TaskData): VNode {
  const { plans, tasks } = useBoard(repo);
  const plan = plans?.get(task.plan);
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
      {detail.data && attempts.length > 0 && <Usage repo={repo} task={task} detail={detail.data} />}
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
