import { SearchX } from "lucide";
import type { VNode } from "preact";
import { type Got, get } from "../../api/http";
import { useLoad } from "../../api/use-load";
import { planPath, sessionPath, taskPath } from "../../paths";
import { Screen } from "../../shell/screen";
import { Empty, Pending } from "../../ui/notice";
import { useQuery } from "../../ui/query";

type Hit = Got<"/api/search">[number];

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
          {withoutEchoes(hits).map((hit) => {
            const [href, name] = placeOf(hit);
            return (
              <a class="list-row" href={href}>
                <div class="grows">
                  {snippetOf(hit)}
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

function placeOf(hit: Hit): [href: string, name: string] {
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

/** An item's id is searched with its text, but has a line of its own here. */
function snippetOf(hit: Hit): string {
  const id = hit.kind === "plan" ? hit.plan : hit.kind === "task" ? hit.task : "";
  return id && hit.snippet.endsWith(id) ? hit.snippet.slice(0, -id.length).trim() : hit.snippet;
}

/** A task that was made on its own has a plan with the very same words. */
function withoutEchoes(hits: Hit[]): Hit[] {
  const wordsOf = (hit: Hit): string => `${hit.repo} ${snippetOf(hit)}`;
  const ofTasks = new Set(hits.filter(({ kind }) => kind === "task").map(wordsOf));
  return hits.filter((hit) => hit.kind !== "plan" || !ofTasks.has(wordsOf(hit)));
}
