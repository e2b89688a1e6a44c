// What every screen needs: the repositories, and what waits for the owner in them.

import { batch, computed, signal } from "@preact/signals";
import { watch } from "../api/link";
import type { Api } from "../api/types";
import { stored } from "../stored";
import { applyDelta } from "./delta";

/** By name. Undefined until the hub has answered. */
export const repos = signal<ReadonlyMap<string, Api["RepoSummary"]> | undefined>(undefined);
export const inbox = signal<ReadonlyMap<string, Api["InboxItem"]> | undefined>(undefined);

/** In the order of their names. */
export const repoList = computed(() =>
  [...(repos.value?.values() ?? [])].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })),
);
/** For a select. */
export const repoOptions = computed(() => repoList.value.map(({ name }) => [name, name] as const));

export const lastRepo = stored("repository", "");
/** Where a new task goes unless the owner says otherwise. */
export const usualRepo = computed(() =>
  repos.value?.has(lastRepo.value) ? lastRepo.value : repoList.value[0]?.name,
);

watch("WatchInbox", {
  request: () => ({}),
  persists: true,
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
