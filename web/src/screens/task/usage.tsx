import type { VNode } from "preact";
import { get } from "../../api/http";
import { useLoad } from "../../api/use-load";
import { dollars, duration } from "../../format";
import { Limits } from "../../parts/limits";
import { FactList, Section } from "./section";
import type { Detail, TaskProps } from "./types";
import { useTicks } from "./use-ticks";

const SPENDING_EVERY_MS = 5000;

/** What the task's agents have used, and how that stands against its budgets. */
export function Usage({ repo, task, detail }: TaskProps & { detail: Detail }): VNode {
  const looks = useTicks(SPENDING_EVERY_MS, () => task.lane === "doing", [task.lane]);
  const limits = useLoad(
    (signal) => get("/api/repos/{repo}/items/{id}/budget", { repo, id: task.id }, signal),
    [detail, looks],
  );
  const { attempts, total } = detail.metrics;
  const worker = attempts.findLast(({ worker }) => worker)?.worker;
  return (
    <Section title="Usage">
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
      <Limits limits={limits.data} />
    </Section>
  );
}

function tokens(...kinds: (number | null | undefined)[]): string | undefined {
  const sum = kinds.reduce<number>((all, kind) => all + (kind ?? 0), 0);
  return sum > 0 ? sum.toLocaleString("en") : undefined;
}
