// What the screen reads besides the live card. Each is read again whenever the card says that the task has moved.

import { useEffect, useRef, useState } from "preact/hooks";
import { get } from "../../api/http";
import { watch } from "../../api/link";
import type { Api } from "../../api/types";
import { type Loaded, useLoad } from "../../api/use-load";
import type { Changes, Detail, History, Review, TaskProps } from "./types";
import { useTicks } from "./use-ticks";

/** Nothing tells the hub when an agent writes a file. */
const WORKING_TREE_EVERY_MS = 5000;

export interface TaskData {
  detail: Loaded<Detail>;
  history: Loaded<History>;
  review?: Review;
}

export function useTask({ repo, task }: TaskProps): TaskData {
  const [params, moves] = [{ repo, id: task.id }, [task.phase, task.attempt, task.cost_usd, task.lane]];
  return {
    detail: useLoad((signal) => get("/v1/repos/{repo}/items/{id}", params, signal) as Promise<Detail>, moves),
    history: useLoad((signal) => get("/api/repos/{repo}/items/{id}/attempts", params, signal), moves),
    review: useLoad((signal) => get("/api/repos/{repo}/items/{id}/findings", params, signal), moves).data,
  };
}

export function useChanges({ repo, task }: TaskProps, isShown: boolean): Loaded<Changes> {
  const last = useRef<Changes | undefined>(undefined);
  const reads = useRef(0);
  const isRunning = task.phase === "running";
  const isFollowed = isRunning && isShown;
  const looks = useTicks(WORKING_TREE_EVERY_MS, () => isFollowed && reads.current === 0, [isFollowed]);
  const changes = useLoad(
    async (signal) => {
      reads.current++;
      const read = await get("/api/repos/{repo}/items/{id}/changes", { repo, id: task.id }, signal).finally(
        () => reads.current--,
      );
      // The same list is kept, as a new one makes the diff read its files again.
      if (JSON.stringify(read) !== JSON.stringify(last.current)) last.current = read;
      return last.current ?? read;
    },
    [task.head, isRunning, task.phase === "merged", task.attempt, looks, isFollowed],
  );
  const reload = (): void => {
    last.current = undefined;
    changes.reload();
  };
  return { ...changes, reload };
}

export interface Checks {
  stages?: Api["StageChecks"][];
  error?: string;
}

export function useChecks({ repo, task }: TaskProps, attempt: number): Checks {
  const [checks, setChecks] = useState<Checks & { attempt?: number }>({});
  useEffect(
    () =>
      watch("WatchChecks", {
        request: () => ({ repo, task: task.id, attempt }),
        persists: true,
        onReply: ({ stages }) => setChecks({ attempt, stages }),
        onFailure: (error) => setChecks({ attempt, error }),
      }),
    [attempt],
  );
  return checks.attempt === attempt ? checks : {};
}
