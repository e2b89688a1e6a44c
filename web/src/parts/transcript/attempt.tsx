import type { VNode } from "preact";
import { get } from "../../api/http";
import { watch } from "../../api/link";
import { findItem, useBoard } from "../../state/board";
import { Transcript, useTranscript, Working } from ".";

/** Where a task's private clone is, whichever folder holds the hub's files. */
const CLONE = /(?:\/[^/\s]+){1,32}\/tasks\/[^/\s]+\/clone\//g;

interface Props {
  repo: string;
  task: string;
  attempt: number;
  /** The index of the block to open at, in place of the end. */
  at?: number;
}

/** What a task's agent says and does in one attempt, live. It fills its flex parent, and scrolls itself. */
export function AttemptConversation({ repo, task, attempt, at }: Props): VNode {
  const store = useTranscript(
    {
      page: (stretch, signal) =>
        get(
          "/api/repos/{repo}/items/{id}/attempts/{attempt}/transcript",
          { repo, id: task, attempt: String(attempt), ...stretch },
          signal,
        ),
      watch: ({ cursor, onBatch, onFailure }) =>
        watch("WatchAttempt", {
          request: () => ({ repo, task, attempt, cursor: cursor() }),
          onReply: (reply) => onBatch(reply.batch),
          onFailure,
        }),
    },
    [repo, task, attempt],
  );
  const card = findItem(useBoard(repo).tasks, task);
  const isLive = card?.phase === "running" && card.attempt === attempt;
  const isEmpty = store.revision.value > 0 && store.total === 0;
  return (
    <Transcript store={store} at={at} isLive={isLive} root={CLONE}>
      {isLive ? <Working /> : isEmpty && <p class="muted">The agent has said nothing in this attempt.</p>}
    </Transcript>
  );
}
