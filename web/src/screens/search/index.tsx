import { SearchX } from "lucide";
import type { VNode } from "preact";
import { type Got, get } from "../../api/http";
import { useLoad } from "../../api/use-load";
import { planPath, sessionPath, taskPath } from "../../paths";
import { Screen } from "../../shell/screen";
import { Empty, Pending } from "../../ui/notice";
import { useQuery } from "../../ui/query";

const MAX_HITS = 50;

export default function SearchScreen(): VNode {
  const [q, setQuery] = useQuery("q");
  const { data: hits, error } = useLoad(
    async (signal) => (q.trim() ? get("/api/search", { q, limit: MAX_HITS }, signal) : undefined),
    [q],
  );
  return (
    <Screen title="Search" back="/">
      <input
        type="search"
        aria-label="Search"
        placeholder="Tasks, plans and conversations"
        ref={focusOnce}
        value={q}
        onInput={(event) => setQuery(event.currentTarget.value)}
      />
      {q.trim() && !hits && <Pending error={error} />}
      {hits?.length === 0 && <Empty icon={SearchX} title="Nothing holds those words" />}
      {!!hits?.length && (
        <div class="list">
          {hits.map((hit) => {
            const [href, name] = placeOf(hit);
            return (
              <a class="list-row" href={href}>
                <div class="grows">
                  {hit.snippet}
                  <p class="detail">
                    {hit.repo} · {name}
                  </p>
                </div>
              </a>
            );
          })}
        </div>
      )}
    </Screen>
  );
}

/** Later than the screen's own focus on its title. */
function focusOnce(input: HTMLInputElement | null): void {
  requestAnimationFrame(() => input?.focus());
}

function placeOf(hit: Got<"/api/search">[number]): [href: string, name: string] {
  switch (hit.kind) {
    case "session":
      return [`${sessionPath(hit.repo, hit.session)}?at=${hit.index}`, "session"];
    case "plan":
      return [planPath(hit.repo, hit.plan), hit.plan];
    case "task":
      return [taskPath(hit.repo, hit.task), hit.task];
    case "attempt":
      return [
        `${taskPath(hit.repo, hit.task)}?tab=conversation&attempt=${hit.attempt}&at=${hit.index}`,
        `${hit.task}, attempt ${hit.attempt}`,
      ];
  }
}
