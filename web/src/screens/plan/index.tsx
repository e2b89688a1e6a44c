import { Ban, Pencil, Plus, RefreshCw } from "lucide";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { get, post } from "../../api/http";
import type { Api } from "../../api/types";
import { useLoad } from "../../api/use-load";
import { dollars } from "../../format";
import { Budget } from "../../parts/budget";
import { PlanAction } from "../../parts/plan-actions";
import { AUTO_LEVELS, PRIORITIES } from "../../parts/plan-options";
import { PlanningStatus } from "../../parts/planning-status";
import { CancelDialog } from "../../parts/task-dialogs";
import { TaskBadge, TaskWait } from "../../parts/task-status";
import { boardPath, taskPath } from "../../paths";
import { Screen } from "../../shell/screen";
import { findItem, numberOf, useBoard } from "../../state/board";
import { Button } from "../../ui/button";
import { Select } from "../../ui/fields";
import { useGrowing } from "../../ui/growing";
import { Markdown } from "../../ui/markdown";
import { isWide } from "../../ui/media";
import { Pending } from "../../ui/notice";
import { Section } from "../../ui/section";
import { toastError } from "../../ui/toast";
import { AddTaskDialog } from "./add-task";
import { DraftTasks } from "./draft-tasks";
import { EditPlanDialog } from "./edit-dialogs";
import { Graph } from "./graph";
import "./plan.css";

interface Props {
  repo: string;
  plan: Api["PlanCard"];
  tasks: Api["TaskCard"][];
}

export default function PlanScreen({ repo, id }: { repo: string; id: string }): VNode {
  const board = useBoard(repo);
  const plan = findItem(board.plans, id);
  const tasks = useMemo(
    () =>
      [...(board.tasks?.values() ?? [])]
        .filter((task) => task.plan === plan?.id)
        .sort((a, b) => a.place - b.place),
    [board.tasks, plan?.id],
  );
  if (plan) return <Plan key={plan.id} repo={repo} plan={plan} tasks={tasks} />;
  return (
    <Screen title={numberOf(id)} back={boardPath(repo)}>
      <Pending error={board.error} missing={board.plans && `${repo} has no plan ${id}.`} />
    </Screen>
  );
}

function Plan({ repo, plan, tasks }: Props): VNode {
  const [dialog, setDialog] = useState<"add" | "cancel" | "edit">();
  const [params, onClose] = [{ repo, id: plan.id }, () => setDialog(undefined)];
  const isDraft = plan.status === "draft" && !plan.edited;
  const { revision } = plan;
  const { data: texts, error } = useLoad(
    async (signal) =>
      isDraft
        ? { ...(await get("/api/repos/{repo}/items/{id}/draft", params, signal)), revision }
        : undefined,
    [isDraft, revision],
  );
  const isOpen = plan.status === "draft" || tasks.some((task) => task.lane !== "done");
  const cost = tasks.reduce((sum, task) => sum + (task.cost_usd ?? 0), 0);
  const facts = [repo, numberOf(plan.id), plan.status !== "confirmed" && plan.status, cost && dollars(cost)];
  const actions = (plan.status === "draft" || plan.edited) && (
    <div class="buttons">
      {!plan.edited && (
        <Button icon={Plus} onClick={() => setDialog("add")}>
          Add task
        </Button>
      )}
      <PlanAction repo={repo} plan={plan} isBehind={texts?.revision !== revision} />
    </div>
  );
  return (
    <Screen
      title={plan.title}
      subtitle={facts.filter(Boolean).join(" · ")}
      back={boardPath(repo)}
      actions={isWide.value && actions}
      footer={!isWide.value && actions}
    >
      {isOpen && <Controls repo={repo} plan={plan} />}

      <Request repo={repo} plan={plan} />
      <section class="section" aria-label="Tasks">
        <h2 class="section-title">
          Tasks <span class="count">{tasks.length}</span>
        </h2>
        <Graph repo={repo} tasks={tasks} isDraft={plan.status === "draft"} />
        {tasks.length > 0 &&
          (!isDraft ? (
            <TaskList repo={repo} plan={plan} tasks={tasks} />
          ) : texts?.tasks.length ? (
            <DraftTasks repo={repo} plan={texts} />
          ) : (
            <Pending error={error} />
          ))}
        <PlanningStatus plan={plan} />
      </section>
      <Budget repo={repo} id={plan.id} scope="plan" isOpen={isOpen} inputs={[tasks]} />
      {isOpen && (
        <div class="buttons">
          {tasks.some((task) => task.phase === "paused_budget") && (
            <Button
              icon={RefreshCw}
              onClick={() => post("/api/repos/{repo}/items/{id}/reset-budget", params)}
            >
              Reset budget
            </Button>
          )}
          <Button kind="quiet" icon={Ban} onClick={() => setDialog("cancel")}>
            Cancel plan
          </Button>
          {texts && plan.planning?.state !== "running" && (
            <Button icon={Pencil} onClick={() => setDialog("edit")}>
              Edit request
            </Button>
          )}
        </div>
      )}
      {dialog === "add" && <AddTaskDialog repo={repo} plan={plan.id} tasks={tasks} onClose={onClose} />}
      {dialog === "edit" && texts && <EditPlanDialog repo={repo} plan={texts} onClose={onClose} />}
      {dialog === "cancel" && <CancelDialog kind="plan" repo={repo} item={plan} onClose={onClose} />}
    </Screen>
  );
}

function Controls({ repo, plan }: Omit<Props, "tasks">): VNode {
  const params = { repo, id: plan.id };
  // Drawing again puts a select back to what the hub holds.
  const [, setRefusal] = useState<unknown>();
  const refused = (error: unknown): void => {
    toastError(error);
    setRefusal(error);
  };
  return (
    <div class="fields">
      <Select
        label="Auto level"
        value={plan.auto}
        options={AUTO_LEVELS}
        disabled={plan.status === "draft"}
        onChange={(level) => post("/v1/repos/{repo}/items/{id}/auto", params, { level }).catch(refused)}
      />
      <Select
        label="Priority"
        value={plan.priority}
        options={PRIORITIES}
        onChange={(priority) =>
          post("/v1/repos/{repo}/items/{id}/priority", params, { priority }).catch(refused)
        }
      />
    </div>
  );
}

function Request({ repo, plan }: Omit<Props, "tasks">): VNode | null {
  const { data } = useLoad(
    (signal) => get("/v1/repos/{repo}/items/{id}", { repo, id: plan.id }, signal),
    [plan],
  );
  const whole = data?.body?.replace(/## Change records\s*$/, "").trim() ?? "";
  const text = `${whole}\n`.startsWith(`${plan.title}\n`) ? whole.slice(plan.title.length).trim() : whole;
  if (!text) return null;
  return (
    <Section title="Request">
      <div class="card">
        <Markdown text={text} />
      </div>
    </Section>
  );
}

function TaskList({ repo, plan, tasks }: Props): VNode {
  const [shown, more] = useGrowing(tasks);

  return (
    <>
      <div class="list">
        {shown.map((task) => (
          <a key={task.id} class="list-row" href={taskPath(repo, task.id)}>
            <div class="grows">
              {task.title}
              {plan.status !== "draft" && <TaskWait task={task} />}
            </div>
            {plan.status !== "draft" && <TaskBadge task={task} />}
          </a>
        ))}
      </div>
      {more}
    </>
  );
}
