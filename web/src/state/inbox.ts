// What every screen needs: the repositories, and what waits for the owner in them.

import { batch, signal } from "@preact/signals";
import { watch } from "../api/link";
import type { Api } from "../api/types";
import { applyDelta } from "./delta";

/** By name. Undefined until the hub has answered. */
export const repos = signal<ReadonlyMap<string, Api["RepoSummary"]> | undefined>(undefined);
export const inbox = signal<ReadonlyMap<string, Api["InboxItem"]> | undefined>(undefined);

watch("WatchInbox", {
  request: () => ({}),
  onReply: (reply, isFirst) =>
    batch(() => {
      repos.value = applyDelta(
        isFirst ? undefined : repos.value,
        reply.repos,
        reply.repos_gone,
        (repo) => repo.name,
      );
      inbox.value = applyDelta(
        isFirst ? undefined : inbox.value,
        reply.items,
        reply.items_gone,
        (item) => item.key,
      );
    }),
});
