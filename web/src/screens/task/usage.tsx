import type { VNode } from "preact";
import { dollars, duration } from "../../format";
import { FactList } from "../../ui/fact-list";
import { Section } from "../../ui/section";
import type { Detail, TaskProps } from "./types";

/** What the task's agents have used. */
export function Usage({ task, detail }: Pick<TaskProps, "task"> & { detail: Detail }): VNode {
  const { attempts, total } = detail.metrics;
  const worker = attempts.findLast(({ worker }) => worker)?.worker;
  return (
    <Section title="Usage">
      <div class="card">
        <FactList
          facts={{
            Agent: [worker?.provider, worker?.model].filter(Boolean).join(", "),
            Cost:
              total.total_cost_usd == null
                ? task.lane !== "doing" && "Not reported"
                : `${detail.cost_unknown ? "At least " : ""}${dollars(total.total_cost_usd)}`,
            Time: total.wall_secs && duration(total.wall_secs),
            Requests: total.requests?.toLocaleString("en"),
            "Tokens in": tokens(total.input_uncached, total.cache_write),
            "From the cache": tokens(total.cache_read),
            "Tokens out": tokens(total.output, total.reasoning),
          }}
        />
      </div>
    </Section>
  );
}

function tokens(...kinds: (number | null | undefined)[]): string | undefined {
  const sum = kinds.reduce<number>((all, kind) => all + (kind ?? 0), 0);
  return sum > 0 ? sum.toLocaleString("en") : undefined;
}
