import { Workflow } from "lucide";
import type { VNode } from "preact";
import { count } from "../../format";
import { planPath } from "../../paths";
import { type Board, numberOf } from "../../state/board";
import { useGrowing } from "../../ui/growing";
import { Empty } from "../../ui/notice";
import { finder, newestFirst } from "./lanes";

interface Props extends Required<Omit<Board, "error">> {
  repo: string;
  search: string;
}

export function PlanList({ repo, plans, tasks, search }: Props): VNode {
  const [shown, more] = useGrowing([...plans.values()].filter(finder(search)).sort(newestFirst));
  const done = new Map<string, number>();
  for (const { plan, lane } of tasks.values()) if (lane === "done") done.set(plan, (done.get(plan) ?? 0) + 1);
  if (shown.length === 0) {
    return (
      <Empty icon={Workflow} title="No plans">
        <p>A plan groups tasks and orders them. “Plan this” has an agent draft one.</p>
      </Empty>
    );
  }
  return (
    <>
      <div class="list">
        {shown.map(({ id, title, status, auto, priority, task_count, planning }) => (
          <a key={id} class="list-row" href={planPath(repo, id)}>
            <div class="grows">
              {title}
              <p class="detail">
                {numberOf(id)} · {priority} · {done.get(id) ?? 0} of {count(task_count, "task")} done
              </p>
            </div>
            {planning?.state === "running" ? (
              <span class="badge working">Planning</span>
            ) : (
              status === "draft" && <span class="badge attention">Draft</span>
            )}
            {status === "cancelled" && <span class="badge neutral">Cancelled</span>}
            {status === "confirmed" && auto === "off" && done.get(id) !== task_count && (
              <span class="badge neutral">Paused</span>
            )}
          </a>
        ))}
      </div>
      {more}
    </>
  );
}
