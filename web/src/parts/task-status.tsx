import type { VNode } from "preact";
import type { Api } from "../api/types";
import { clockTime } from "../format";
import type { Tone } from "../ui/notice";
import { Words } from "../ui/words";

type Task = Api["TaskCard"];

const PHASES: Record<Api["Phase"], [text: string, tone: Tone]> = {
  ready: ["Queued", "neutral"],
  blocked: ["Blocked", "neutral"],
  retry_wait: ["Will retry", "neutral"],
  paused_budget: ["Over budget", "attention"],
  proposed: ["Proposed", "attention"],
  starting: ["Starting", "working"],
  running: ["Working", "working"],
  reconciling: ["Stopping", "working"],
  verifying: ["Checking", "working"],
  rework_pending: ["Needs rework", "danger"],
  awaiting_human: ["Review", "attention"],
  integrating: ["Merging", "working"],
  ready_to_merge: ["Merging", "working"],
  merged: ["Merged", "success"],
  exhausted: ["Failed", "danger"],
  cancelled: ["Cancelled", "neutral"],
  irrecoverable: ["Failed", "danger"],
};

export function statusOf({ phase, lane }: Task): [text: string, tone: Tone] {
  const [text, tone] = PHASES[phase];
  // Such a phase goes on by itself, so something is in its way.
  return lane === "needs_you" && tone !== "attention" && tone !== "danger"
    ? ["Held", "attention"]
    : [text, tone];
}

export function TaskBadge({ task }: { task: Task }): VNode {
  const [text, tone] = statusOf(task);
  return <span class={`badge ${tone}`}>{text}</span>;
}

/** What went wrong last, and what the task waits for. */
export function TaskWait({ task }: { task: Task }): VNode | null {
  const wait =
    task.waits_for && task.until ? `${task.waits_for}, at ${clockTime(task.until)}` : task.waits_for;
  const lines = [
    // A budget's setback and its wait say the same.
    ...(task.phase === "paused_budget" ? [] : (task.setback?.split("\n") ?? [])),
    task.phase === "rework_pending" && task.setback ? undefined : wait,
  ];
  if (!lines.some(Boolean)) return null;
  return (
    <div class="detail task-wait">
      {lines.map(
        (line) =>
          line && (
            <p>
              <Words text={line} />
            </p>
          ),
      )}
    </div>
  );
}
