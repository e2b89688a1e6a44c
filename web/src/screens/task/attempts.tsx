import type { VNode } from "preact";
import type { Api } from "../../api/types";
import { ago, dollars, duration } from "../../format";

import { TaskBadge } from "../../parts/task-status";
import { taskPath } from "../../paths";
import { Select } from "../../ui/fields";
import type { Tone } from "../../ui/notice";
import { Words } from "../../ui/words";
import type { Detail, TaskProps } from "./types";

type Attempt = Api["AttemptSummary"];

const ENDS: Record<Api["AttemptEnd"], [text: string, tone: Tone]> = {
  undelivered: ["Not delivered", "danger"],
  failed_check: ["Failed a check", "danger"],
  rejected: ["Rejected", "neutral"],
  superseded: ["Superseded", "neutral"],
  cancelled: ["Cancelled", "neutral"],
  merged: ["Merged", "success"],
};

export function AttemptList({
  repo,
  task,
  attempts,
  detail,
}: TaskProps & { attempts: Attempt[]; detail?: Detail }): VNode {
  return (
    <div class="list">
      {attempts.toReversed().map(({ number, is_recheck, end, reason }) => {
        const { worker, cost_usd, review_cost_usd } =
          detail?.metrics.attempts.find(({ attempt }) => attempt === number) ?? {};
        const cost = (cost_usd ?? 0) + (review_cost_usd ?? 0);
        const facts = [
          is_recheck && "Checks only",
          worker && ago(worker.started_at),
          worker?.wall_secs && duration(worker.wall_secs),
          cost && dollars(cost),
        ];
        const tab = is_recheck || end === "failed_check" ? "checks" : "conversation";
        return (
          <a key={number} class="list-row" href={`${taskPath(repo, task.id)}?tab=${tab}&attempt=${number}`}>
            <div class="grows">
              Attempt {number}
              <p class="detail">{facts.filter(Boolean).join(" · ")}</p>
              {reason && !task.setback?.includes(reason) && (
                <p class="detail clamped">
                  <Words text={reason} />
                </p>
              )}
            </div>
            {end ? <span class={`badge ${ENDS[end][1]}`}>{ENDS[end][0]}</span> : <TaskBadge task={task} />}
          </a>
        );
      })}
    </div>
  );
}

interface PickerProps {
  attempts: Attempt[];
  current: number;
  onChange: (attempt: number) => void;
}

export function AttemptPicker({ attempts, current, onChange }: PickerProps): VNode | null {
  if (attempts.length < 2) return null;
  const options = attempts
    .toReversed()
    .map(
      ({ number, end }) =>
        [String(number), `Attempt ${number}${end ? `: ${ENDS[end][0].toLowerCase()}` : ""}`] as const,
    );
  return (
    <div class="attempt-picker">
      <Select
        label="Attempt"
        hidesLabel
        value={String(current)}
        options={options}
        onChange={(value) => onChange(Number(value))}
      />
    </div>
  );
}
