import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { useLocation } from "preact-iso";
import { keyOf } from "../../parts/comments";
import type { Destination } from "../../parts/diff";
import { TaskActions } from "../../parts/task-actions";
import { statusOf, TaskBadge, TaskWait } from "../../parts/task-status";
import { boardPath } from "../../paths";
import { Screen } from "../../shell/screen";
import { findItem, numberOf, useBoard } from "../../state/board";
import { isWide } from "../../ui/media";
import { Pending } from "../../ui/notice";
import { Tabs } from "../../ui/tabs";
import { AttemptPicker } from "./attempts";
import { ChangesTab } from "./changes";
import { overallStatus, StatusMark } from "./check-status";
import { ChecksTab } from "./checks";
import { ConversationTab } from "./conversation";
import { Facts } from "./facts";
import { findingKey, isOnDiff, ReviewReport } from "./findings";
import { Overview } from "./overview";
import { Receipt } from "./receipt";
import { openingTab, TAB_NAMES, type TabName } from "./tabs";
import type { TaskProps } from "./types";
import { useComments } from "./use-comments";
import { useChanges, useChecks, useTask } from "./use-task";
import "./task.css";

export default function TaskScreen({ repo, id }: { repo: string; id: string }): VNode {
  const board = useBoard(repo);
  const task = findItem(board.tasks, id);
  if (task) {
    return (
      <Task
        key={`${repo} ${task.id}`}
        repo={repo}
        task={task}
        opening={openingTab(task, board.plans?.get(task.plan))}
      />
    );
  }
  return (
    <Screen title={numberOf(id)} back={boardPath(repo)}>
      <Pending error={board.error} missing={board.tasks && `${repo} has no task ${id}.`} />
    </Screen>
  );
}

function Task({ repo, task, opening }: TaskProps & { opening: TabName }): VNode {
  const { query, path, route } = useLocation();
  // The tab never changes under the reader, whatever the task does.
  const [firstTab] = useState(opening);
  const tab = TAB_NAMES.find((name) => name === query.tab) ?? firstTab;
  const show = (tab: TabName, attempt?: number): void =>
    route(`${path}?tab=${tab}${attempt ? `&attempt=${attempt}` : ""}`, true);

  const props = { repo, task };
  const [data, changes, comments] = [
    useTask(props),
    useChanges(props, tab === "changes"),
    useComments(props),
  ];
  const attempts = data.history.data?.attempts ?? [];
  const asked = Number(query.attempt);
  const attempt = Number.isInteger(asked) && asked > 0 && asked <= task.attempt ? asked : task.attempt;
  const checks = useChecks(props, attempt);
  const [destination, setDestination] = useState<Destination>();
  const [hasSeenChanges, setSeenChanges] = useState(false);
  if (tab === "changes" && !hasSeenChanges) setSeenChanges(true);

  // Merge approves the commit whose diff the page holds. The hub refuses it if the task has moved on.
  const head = changes.data ? changes.data.commit : task.head;
  const actions = (changes.data || changes.error) && task.actions && (
    <TaskActions repo={repo} task={{ ...task, head }} />
  );

  // A phone's keyboard leaves little room.
  const isWriting = comments.all.some(
    (comment) => keyOf(comment) === comments.editing && comment.commit === head,
  );

  const { review } = data;
  const showerOf = (index: number): (() => void) | undefined => {
    const finding = review?.findings[index];
    if (!finding || !changes.data || !isOnDiff(review, finding, changes.data)) return;
    return () => {
      setDestination({ path: finding.file ?? "", note: findingKey(index) });
      show("changes");
    };
  };
  const status = (task.setback || task.waits_for) && (
    <div class={`notice task-standing ${statusOf(task)[1]}`}>
      <TaskWait task={task} />
    </div>
  );
  const overall = overallStatus(checks.stages);
  const facts = <Facts {...props} {...data} />;
  const pick = (number: number): void => show(tab, number === task.attempt ? undefined : number);
  const panels: Record<Exclude<TabName, "changes">, ComponentChildren> = {
    overview: (
      <Column>
        {status}
        {task.phase === "merged" && <Receipt {...props} />}
        <Overview title={task.title} {...data} />
        {!isWide.value && facts}
      </Column>
    ),
    conversation: <ConversationTab {...props} attempts={attempts} attempt={attempt} onPick={pick} />,
    checks: (
      <>
        <AttemptPicker attempts={attempts} current={attempt} onChange={pick} />
        <Column>
          {!isWide.value && overall === "stopped" && attempt === task.attempt && status}
          <ChecksTab
            {...props}
            attempt={attempt}
            checks={checks}
            report={
              review && review.attempt === attempt && <ReviewReport review={review} showerOf={showerOf} />
            }
          />
        </Column>
      </>
    ),
  };

  return (
    <Screen
      title={task.title}
      subtitle={
        <>
          <span role="status" aria-label="Phase">
            <TaskBadge task={task} />
          </span>{" "}
          {repo} · {numberOf(task.id)}
        </>
      }
      back={boardPath(repo)}
      actions={isWide.value && actions}
      footer={!isWide.value && !(tab === "changes" && isWriting) && actions}
      toolbar={
        <Tabs
          label="Task"
          current={tab}
          onChange={(name) => show(name)}
          tabs={[
            { name: "overview", text: "Overview" },
            { name: "conversation", text: isWide.value ? "Conversation" : "Agent" },
            { name: "changes", text: "Changes", count: changes.data?.files.length || undefined },
            { name: "checks", text: "Checks", mark: overall && <StatusMark status={overall} /> },
          ]}
        />
      }
      fills
    >
      {tab !== "changes" && (
        <div class="task-panes">
          <div key={tab} class={`task-panel ${tab}`} role="tabpanel" aria-label={tab}>
            {panels[tab]}
          </div>
          {isWide.value && (
            <div class="task-aside stack">
              {tab !== "overview" && status}
              {facts}
            </div>
          )}
        </div>
      )}
      {/* It stays behind the other tabs, so that the reader finds their place again. */}
      {hasSeenChanges && (
        <div class="task-panel" role="tabpanel" aria-label="changes" inert={tab !== "changes"}>
          <ChangesTab {...props} {...{ changes, comments, review, destination }} />
        </div>
      )}
    </Screen>
  );
}

function Column({ children }: { children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <div class="task-scroller" tabIndex={0}>
      <div class="column stack">{children}</div>
    </div>
  );
}
