import { Circle, CircleCheck, CircleDot, type IconNode, ListChecks } from "lucide";
import type { VNode } from "preact";
import { Icon } from "../../ui/icon";
import { todosOf } from "./call";
import { Fold } from "./fold";
import type { Entry } from "./store";

interface Step {
  status: string;
  text: string;
}

const MARKS = new Map<string, [IconNode, string]>([
  ["completed", [CircleCheck, "Done"]],
  ["in_progress", [CircleDot, "Under way"]],
]);

/** A plan is a notice with a line for each step. */
export function planOf(entry: Entry): Step[] | undefined {
  const { kind, text } = entry;
  if (kind === "tool_call") return todosOf(entry);
  if (kind !== "notice" || !/^plan(\n|$)/.test(text)) return undefined;
  const [, ...parts] = text.split(/\n([a-z_]*) {2}/);
  return parts.flatMap((status, place) => (place % 2 ? [] : { status, text: parts[place + 1] ?? "" }));
}

export function Plan({ steps, startsOpen }: { steps: Step[]; startsOpen: boolean }): VNode {
  const done = steps.filter((step) => step.status === "completed").length;
  const line = (
    <>
      <b>Plan</b> {done} of {steps.length} done
    </>
  );
  return (
    <Fold icon={ListChecks} line={line} startsOpen={startsOpen}>
      <ol class="plan-steps">
        {steps.map(({ status, text }, place) => {
          const [icon, word] = MARKS.get(status) ?? [Circle, "To do"];
          return (
            <li key={place} data-status={status}>
              <Icon of={icon} />
              <span class="unseen">{word}: </span>
              {text}
            </li>
          );
        })}
      </ol>
    </Fold>
  );
}
