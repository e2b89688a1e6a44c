import { MessagesSquare, Plus, Search } from "lucide";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { watch } from "../../api/link";
import type { Api } from "../../api/types";
import { ago } from "../../format";
import { RepoFilter } from "../../parts/repo-filter";
import { stateOf } from "../../parts/session-state";
import { sessionPath } from "../../paths";
import { Screen } from "../../shell/screen";
import { applyDelta } from "../../state/delta";
import { repos } from "../../state/inbox";
import { Button } from "../../ui/button";
import { More } from "../../ui/growing";
import { Icon } from "../../ui/icon";
import { isWide } from "../../ui/media";
import { Empty, Pending } from "../../ui/notice";
import { useQuery } from "../../ui/query";
import { Section } from "../../ui/section";
import { NewSessionDialog } from "./new-session";
import "./sessions.css";

type Card = Api["SessionCard"];

const STEP = 50;

interface Listed {
  cards?: ReadonlyMap<string, Card>;
  total?: number;
  error?: string;
}

export default function SessionsScreen(): VNode {
  const [repo, setRepo] = useQuery("repo");
  const [limit, setLimit] = useState(STEP);
  const { cards, total = 0, error } = useSessions(repo, limit);
  const hasRepos = !!repos.value?.size;
  const sorted = [...(cards?.values() ?? [])].sort(inOrder);
  const [isStarting, setStarting] = useState(false);
  const start = (): void => setStarting(true);
  const actions = hasRepos && (
    <>
      <a class="button quiet square" href="/search" aria-label="Search">
        <Icon of={Search} />
      </a>
      <Button kind="primary" icon={Plus} label="New session" onClick={start}>
        {isWide.value && "New session"}
      </Button>
    </>
  );
  return (
    <Screen title="Sessions" actions={actions}>
      <RepoFilter repo={repo} onChange={setRepo} />
      {!cards && <Pending error={error} />}
      <Group title="Open" cards={sorted.filter((card) => card.live !== "none")} />
      <Group title="Earlier" cards={sorted.filter((card) => card.live === "none")} />
      {sorted.length === limit && limit < total && <More key={limit} onWanted={() => setLimit(2 * limit)} />}
      {cards?.size === 0 && repos.value && (
        <Empty icon={MessagesSquare} title="No sessions yet">
          <p>Talk to an agent in your checkout, and answer its approvals from anywhere.</p>
          {hasRepos ? (
            <Button kind="primary" icon={Plus} onClick={start}>
              Start a session
            </Button>
          ) : (
            <a class="button primary" href="/">
              Add a repository
            </a>
          )}
        </Empty>
      )}
      {isStarting && <NewSessionDialog first={repo} onClose={() => setStarting(false)} />}
    </Screen>
  );
}

function useSessions(repo: string, limit: number): Listed {
  const [listed, setListed] = useState<Listed>({});
  useEffect(
    () =>
      watch("WatchSessions", {
        request: () => ({ repo: repo || undefined, limit }),
        onReply: ({ sessions, sessions_gone, total }, isFirst) =>
          setListed(({ cards }) => ({
            cards: applyDelta(isFirst ? undefined : cards, sessions, sessions_gone, (card) => card.id),
            total,
          })),
        onFailure: (error) => setListed({ error }),
      }),
    [repo, limit],
  );
  return listed;
}

/** Those that wait for the owner, then the most recently active. */
function inOrder(one: Card, other: Card): number {
  const rank = ({ state, last_activity }: Card): string =>
    `${Number(state === "blocked")}${last_activity ?? ""}`;
  return Number(rank(one) < rank(other)) - Number(rank(one) > rank(other));
}

function Group({ title, cards }: { title: string; cards: Card[] }): VNode | null {
  if (cards.length === 0) return null;
  return (
    <Section title={title}>
      <div class="list sessions-list">
        {cards.map((card) => {
          const { repo, id, title, last_activity, live } = card;
          const [state, tone] = stateOf(card);
          return (
            <a key={id} class="list-row" href={sessionPath(repo, id)}>
              <div class="grows">
                <p class="clipped">{title || "Untitled"}</p>
                <p class="detail clipped">
                  {[repo, live === "tui" && "in a terminal", last_activity && ago(last_activity)]
                    .filter(Boolean)
                    .join(" · ")}
                </p>
              </div>
              {live !== "none" && <span class={`badge ${tone}`}>{state}</span>}
            </a>
          );
        })}
      </div>
    </Section>
  );
}
