import { ChevronsUpDown, FolderGit2 } from "lucide";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { useLocation } from "preact-iso";
import { AddRepo } from "../../parts/add-repo";
import { NewTaskButton } from "../../parts/new-task";
import { PlanThisButton } from "../../parts/plan-this";
import { boardPath } from "../../paths";
import { NotFound } from "../../shell/broken";
import { Screen } from "../../shell/screen";
import { type Board, useBoard } from "../../state/board";
import { lastRepo, repoList, repos, usualRepo } from "../../state/inbox";
import { Button } from "../../ui/button";
import { Dialog } from "../../ui/dialog";
import { Select } from "../../ui/fields";
import { isWide } from "../../ui/media";
import { Empty, Pending } from "../../ui/notice";
import { useQuery } from "../../ui/query";
import { Columns } from "./columns";
import { sortIntoLanes } from "./lanes";
import { PlanList } from "./plan-list";
import "./board.css";

const PLANS = "plans";

/** Makes way for a repository's own address, as another tab may change which one is the usual. */
export function UsualBoard(): VNode {
  const [{ route }, repo] = [useLocation(), usualRepo.value];
  useLayoutEffect(() => {
    if (repo) route(boardPath(repo), true);
  }, [repo]);
  return (
    <Screen title="Board">
      {repos.value?.size === 0 ? (
        <Empty icon={FolderGit2} title="No repository yet">
          <AddRepo />
        </Empty>
      ) : (
        <Pending />
      )}
    </Screen>
  );
}

export function BoardScreen({ repo }: { repo: string }): VNode {
  if (repos.value?.has(repo) === false) return <NotFound what={`repository “${repo}”`} />;
  return <RepoBoard key={repo} repo={repo} />;
}

function RepoBoard({ repo }: { repo: string }): VNode {
  const board = useBoard(repo);
  const { plans, tasks, error } = board;
  const [search, setSearch] = useQuery("search");
  const [filter, setFilter] = useQuery("show");
  useEffect(() => {
    lastRepo.value = repo;
  }, []);
  const lanes = useMemo(
    () => plans && tasks && sortIntoLanes(tasks.values(), plans, search, filter),
    [plans, tasks, search, filter],
  );
  const filters = useMemo(() => filtersOf(board), [board]);

  const actions = (
    <>
      {!isWide.value && (repos.value?.size ?? 0) > 1 && <RepoSwitch />}
      {isWide.value && <PlanThisButton repo={repo} />}
      <NewTaskButton repo={repo} />
    </>
  );
  const toolbar = (
    <div class="board-filters row">
      <input
        type="search"
        aria-label="Search the board"
        placeholder="Search"
        value={search}
        onInput={(event) => setSearch(event.currentTarget.value)}
      />
      <Select label="Show" hidesLabel value={filter} options={filters} onChange={setFilter} />
      {!isWide.value && <PlanThisButton repo={repo} />}
      {search && (
        <a class="button quiet" href={`/search?${new URLSearchParams({ q: search })}`}>
          Search everywhere
        </a>
      )}
    </div>
  );
  return (
    <Screen title={repo} actions={actions} toolbar={toolbar} fills={!!lanes && filter !== PLANS}>
      {!lanes || !plans || !tasks ? (
        <Pending error={error} />
      ) : filter === PLANS ? (
        <PlanList repo={repo} plans={plans} tasks={tasks} search={search} />
      ) : (
        <Columns repo={repo} lanes={lanes} plans={plans} />
      )}
    </Screen>
  );
}

/** Only the filters that would find something. */
function filtersOf({ plans, tasks }: Board): [string, string][] {
  const found = new Map<string, string>();
  for (const { priority } of plans?.values() ?? []) found.set(`priority:${priority}`, `Priority ${priority}`);
  for (const { agent } of tasks?.values() ?? []) if (agent) found.set(`agent:${agent}`, `Agent: ${agent}`);
  for (const { id, title, task_count } of plans?.values() ?? []) {
    if (task_count > 1) found.set(`plan:${id}`, `Plan: ${title}`);
  }
  return [["", "All tasks"], [PLANS, "Plans"], ...[...found].sort()];
}

function RepoSwitch(): VNode {
  const [isOpen, setOpen] = useState(false);

  return (
    <>
      <Button kind="quiet" icon={ChevronsUpDown} label="Switch repository" onClick={() => setOpen(true)} />
      {isOpen && (
        <Dialog title="Repositories" onClose={() => setOpen(false)}>
          <div class="list">
            {repoList.value.map(({ name, under_way }) => (
              <a key={name} class="list-row" href={boardPath(name)} onClick={() => setOpen(false)}>
                <span class="grows">{name}</span>
                {under_way > 0 && <span class="badge working">{under_way} under way</span>}
              </a>
            ))}
          </div>
        </Dialog>
      )}
    </>
  );
}
