import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Api } from "../../api/types";
import { dollars } from "../../format";
import { TaskBadge, TaskWait } from "../../parts/task-status";
import { taskPath } from "../../paths";
import { numberOf } from "../../state/board";
import { useGrowing } from "../../ui/growing";
import { matches } from "../../ui/media";
import { useQuery } from "../../ui/query";
import { Tabs } from "../../ui/tabs";
import { LANES, type Lane } from "./lanes";

type Task = Api["TaskCard"];

interface Props {
  repo: string;
  plans: ReadonlyMap<string, Api["PlanCard"]>;
  lanes: Record<Lane, Task[]>;
}

const MOST_TELLING_FIRST: Lane[] = ["needs_you", "doing", "checking", "todo", "done"];

/** The style sheet switches at the same width. */
const fitsAll = matches("(min-width: 1100px)");

/** Side by side where all five fit, and else one at a time. */
export function Columns({ lanes, ...board }: Props): VNode {
  const [chosen, choose] = useQuery("lane");
  const [first] = useState(() => MOST_TELLING_FIRST.find((lane) => lanes[lane].length > 0) ?? "todo");
  const current = MOST_TELLING_FIRST.find((lane) => lane === chosen) ?? first;
  const tabs = LANES.map(([name, text]) => ({ name, text, count: lanes[name].length }));
  return (
    <div class="board">
      {!fitsAll.value && <Tabs label="Columns" tabs={tabs} current={current} onChange={choose} />}
      {tabs.map(
        ({ name, text }) =>
          (fitsAll.value || name === current) && (
            <Column key={name} title={text} tasks={lanes[name]} {...board} />
          ),
      )}
    </div>
  );
}

function Column({
  title,
  tasks,
  repo,
  plans,
}: Omit<Props, "lanes"> & { title: string; tasks: Task[] }): VNode {
  const [shown, more] = useGrowing(tasks);
  return (
    <section class="board-column" aria-label={title}>
      <h2 class={fitsAll.value ? "section-title" : "unseen"}>
        {title} <span class="count">{tasks.length}</span>
      </h2>
      <div class="board-cards stack">
        {shown.map((task) => (
          <Card key={task.id} repo={repo} task={task} plan={plans.get(task.plan)} />
        ))}
        {more}
        {tasks.length === 0 && <p class="detail board-none">None</p>}
      </div>
    </section>
  );
}

function Card({ repo, task, plan }: { repo: string; task: Task; plan?: Api["PlanCard"] }): VNode {
  const isPlain = task.phase === "running" || (task.phase === "awaiting_human" && !task.is_unchecked);
  const facts = [numberOf(task.id), task.agent, task.cost_usd && dollars(task.cost_usd)].filter(Boolean);
  return (
    <a class="card board-card" href={taskPath(repo, task.id)}>
      {plan && plan.task_count > 1 && <p class="count clipped">{plan.title}</p>}
      <h3>{task.title}</h3>
      {!isPlain && <TaskWait task={task} />}
      <p class="row">
        <span class="count grows clipped">{facts.join(" · ")}</span>
        {plan && plan.priority !== "P3" && task.lane !== "done" && (
          <span class="badge neutral">{plan.priority}</span>
        )}
        {(task.phase !== "ready" || task.lane !== "todo") && <TaskBadge task={task} />}
      </p>
    </a>
  );
}
