import { MessagesSquare } from "lucide";
import type { VNode } from "preact";
import type { Api } from "../../api/types";
import { TaskWait } from "../../parts/task-status";
import { AttemptConversation } from "../../parts/transcript/attempt";
import { Empty } from "../../ui/notice";
import { useQuery } from "../../ui/query";
import { AttemptPicker } from "./attempts";
import type { TaskProps } from "./types";

interface Props extends TaskProps {
  attempts: Api["AttemptSummary"][];
  attempt: number;
  onPick: (attempt: number) => void;
}

export function ConversationTab({ repo, task, attempts, attempt, onPick }: Props): VNode {
  const [at] = useQuery("at");
  const withAgent = attempts.filter(({ is_recheck }) => !is_recheck);
  // A recheck stands for the attempt whose work it checks.
  const isRecheck = attempts.some(({ number, is_recheck }) => number === attempt && is_recheck);
  const shown = isRecheck ? withAgent.findLast(({ number }) => number < attempt)?.number : attempt;
  if (!shown) {
    return (
      <Empty icon={MessagesSquare} title="No agent has worked on this">
        <TaskWait task={task} />
      </Empty>
    );
  }
  return (
    <>
      <AttemptPicker attempts={withAgent} current={shown} onChange={onPick} />
      <AttemptConversation
        key={shown}
        repo={repo}
        task={task.id}
        attempt={shown}
        at={/^\d+$/.test(at) ? Number(at) : undefined}
      />
    </>
  );
}
