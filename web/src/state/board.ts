import { type ReadonlySignal, signal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { watch } from "../api/link";
import type { Api } from "../api/types";
import { applyDelta } from "./delta";

export interface Board {
  /** By id. Undefined until the hub has answered. */
  plans?: ReadonlyMap<string, Api["PlanCard"]>;
  tasks?: ReadonlyMap<string, Api["TaskCard"]>;
  error?: string;
}

/** The last board stays watched, so that going between it and its tasks takes no time. */
let current: { repo: string; board: ReadonlySignal<Board>; stop: () => void } | undefined;

export function useBoard(repo: string): Board {
  return useMemo(() => followBoard(repo), [repo]).value;
}

export function followBoard(repo: string): ReadonlySignal<Board> {
  if (current?.repo === repo && !current.board.peek().error) return current.board;
  current?.stop();
  const board = signal<Board>({});
  const stop = watch("WatchBoard", {
    request: () => ({ repo }),
    persists: true,
    onReply: (reply, isFirst) => {
      const { plans, tasks }: Board = isFirst ? {} : board.value;
      board.value = {
        plans: applyDelta(plans, reply.plans, reply.plans_gone, (plan) => plan.id),
        tasks: applyDelta(tasks, reply.tasks, reply.tasks_gone, (task) => task.id),
      };
    },
    onFailure: (error) => {
      board.value = { error };
    },
  });
  current = { repo, board, stop };
  return board;
}

/** `TK0007`, for `TK0007-csv`. */
export function numberOf(id: string): string {
  return id.split("-", 1)[0] ?? id;
}

/** A path may name an item by its number alone, as a push does. */
export function findItem<T>(items: ReadonlyMap<string, T> | undefined, id: string): T | undefined {
  return items?.get(id) ?? [...(items ?? [])].find(([key]) => numberOf(key) === id)?.[1];
}
