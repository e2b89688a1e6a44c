import { CircleCheck, Search } from "lucide";
import type { VNode } from "preact";
import type { Api } from "../../api/types";
import { count } from "../../format";
import { NewTaskButton } from "../../parts/new-task";
import { Screen } from "../../shell/screen";
import { inbox, repoList } from "../../state/inbox";
import { useGrowing } from "../../ui/growing";
import { Icon } from "../../ui/icon";
import { Empty, Pending } from "../../ui/notice";
import { FirstRun } from "./first-run";
import { InboxCard } from "./item";
import { SinceLastLook } from "./since";
import "./inbox.css";

/** An agent that stands still comes first. */
const GROUPS = ["Agents are waiting", "Ready for review", "Something went wrong", "To confirm"] as const;

export function InboxScreen(): VNode {
  const [items, summaries] = [inbox.value, repoList.value];
  const groups = GROUPS.map((title) => ({ title, items: [] as Api["InboxItem"][] }));
  for (const item of items?.values() ?? []) groups[GROUPS.indexOf(groupOf(item))]?.items.push(item);
  const actions = summaries.length > 0 && (
    <>
      <a class="button quiet square" href="/search" aria-label="Search">
        <Icon of={Search} />
      </a>
      <NewTaskButton />
    </>
  );
  return (
    <Screen title="Inbox" actions={actions}>
      <SinceLastLook />
      {!items && <Pending />}
      {groups.map((group) => group.items.length > 0 && <Group key={group.title} {...group} />)}
      {items?.size === 0 &&
        (summaries.some((repo) => repo.tasks > 0) ? <AllClear repos={summaries} /> : <FirstRun />)}
    </Screen>
  );
}

function groupOf({ about }: Api["InboxItem"]): (typeof GROUPS)[number] {
  if (about.kind === "request") return "Agents are waiting";
  if (about.kind === "plan" || (about.kind === "task" && about.task.phase === "proposed"))
    return "To confirm";
  return about.kind === "task" && about.task.phase === "awaiting_human"
    ? "Ready for review"
    : "Something went wrong";
}

function Group({ title, items }: { title: string; items: Api["InboxItem"][] }): VNode {
  const [shown, more] = useGrowing(items);
  return (
    <section class="section" aria-label={title}>
      <h2 class="section-title">
        {title} <span class="count">{items.length}</span>
      </h2>
      {shown.map((item) => (
        <InboxCard key={item.key} item={item} />
      ))}
      {more}
    </section>
  );
}

function AllClear({ repos }: { repos: Api["RepoSummary"][] }): VNode {
  const total = (key: "under_way" | "queued"): number => repos.reduce((sum, repo) => sum + repo[key], 0);
  const [underWay, queued] = [total("under_way"), total("queued")];
  return (
    <Empty icon={CircleCheck} title="Nothing waits for you">
      <p>
        {underWay + queued > 0
          ? `${count(underWay, "task")} under way, ${queued} queued.`
          : "No task is under way."}
      </p>
    </Empty>
  );
}
