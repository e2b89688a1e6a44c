import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Api } from "../../api/types";
import { statusOf } from "../../parts/task-status";
import { taskPath } from "../../paths";
import { numberOf } from "../../state/board";
import { type Layout, layOut, NODE } from "./layout";

interface Props {
  repo: string;
  tasks: Api["TaskCard"][];
  isDraft: boolean;
}

export function Graph({ repo, tasks, isDraft }: Props): VNode | null {
  const { width, height, nodes, steps } = useMemo(() => layOut(tasks), [tasks]);
  if (nodes.size === 0) return null;
  return (
    <section class="card graph" aria-label="Dependencies" data-pans>
      <div style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          <path d={steps.map(curve).join("")} />
        </svg>
        {tasks.map((task) => {
          const [at, [status, tone]] = [nodes.get(task.id), statusOf(task)];
          if (!at) return null;
          const box = { left: at.x - NODE.width / 2, top: at.y, ...NODE };
          const style = Object.fromEntries(Object.entries(box).map(([side, size]) => [side, `${size}px`]));
          return (
            <a key={task.id} class={tone} href={taskPath(repo, task.id)} style={style}>
              <span class="toned">
                {numberOf(task.id)}
                {!(isDraft && task.phase === "ready") && ` · ${status}`}
              </span>
              <span class="clamped">{task.title}</span>
              {task.after && <span class="unseen">after {task.after.map(numberOf).join(", ")}</span>}
            </a>
          );
        })}
      </div>
    </section>
  );
}

function curve({ from, to, ends }: Layout["steps"][number]): string {
  const middle = (from.y + to.y) / 2;
  const line = `M${from.x} ${from.y}C${from.x} ${middle} ${to.x} ${middle - 6} ${to.x} ${to.y - 6}v6`;
  return line + (ends ? "m-4-5l4 5l4-5" : `v${NODE.height}`);
}
