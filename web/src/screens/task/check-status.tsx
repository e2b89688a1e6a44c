import { CircleCheck, CircleDashed, CircleMinus, CircleX, type IconNode, LoaderCircle } from "lucide";
import type { VNode } from "preact";
import type { Api } from "../../api/types";
import { Icon } from "../../ui/icon";
import type { Tone } from "../../ui/notice";

type Status = Api["CheckStatus"];

const LOOKS: Record<Status, [IconNode, Tone]> = {
  waiting: [CircleDashed, "neutral"],
  running: [LoaderCircle, "working"],
  passed: [CircleCheck, "success"],
  failed: [CircleX, "danger"],
  stopped: [CircleMinus, "attention"],
};

export const STAGE_NAMES: Record<Api["Stage"], string> = {
  commands: "Commands",
  mutation: "Mutation tests",
  review: "Review",
  ci: "CI",
  human: "Approval",
  integration: "Merge",
};

export function StatusMark({ status }: { status: Status }): VNode {
  const [icon, tone] = LOOKS[status];
  return (
    <span class={`status-mark toned ${tone}`} role="img" aria-label={status}>
      <Icon of={icon} spins={status === "running"} />
    </span>
  );
}

/** Of an attempt's checks as a whole. Nothing if none has run. */
export function overallStatus(stages: readonly Api["StageChecks"][] = []): Status | undefined {
  const telling = stages
    .filter(isTelling)
    .filter(({ is_advisory, status }) => !is_advisory || status !== "failed");
  const worstFirst: Status[] = ["running", "failed", "stopped", "waiting", "passed"];
  return worstFirst.find((status) => telling.some((stage) => stage.status === status));
}

/** A stage that passed with nothing to run vouches for nothing. */
export function isTelling({ stage, status, lines }: Api["StageChecks"]): boolean {
  return stage === "review" || status !== "passed" || lines.length > 0;
}
