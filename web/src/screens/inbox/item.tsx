import { ChevronRight, RefreshCw } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useRef } from "preact/hooks";
import { get, post } from "../../api/http";
import type { Api } from "../../api/types";
import { useLoad } from "../../api/use-load";
import { count, dollars } from "../../format";
import { LineCounts } from "../../parts/line-counts";
import { PlanAction } from "../../parts/plan-actions";
import { PlanningStatus } from "../../parts/planning-status";
import { RequestCard } from "../../parts/request-card";
import { TaskActions } from "../../parts/task-actions";
import { TaskBadge, TaskWait } from "../../parts/task-status";
import { boardPath } from "../../paths";
import { numberOf } from "../../state/board";
import { Button } from "../../ui/button";
import { useFocusHeir } from "../../ui/focus";
import { Icon } from "../../ui/icon";
import { Notice } from "../../ui/notice";

export function InboxCard({ item: { repo, link, about } }: { item: Api["InboxItem"] }): VNode {
  switch (about.kind) {
    case "request":
      return (
        <Card href={link} title={about.title ?? "A session"} place={`${repo} · session`}>
          <RequestCard repo={repo} session={about.session} request={about.request} />
        </Card>
      );
    case "task": {
      const { task } = about;
      const place = [repo, numberOf(task.id), task.cost_usd && dollars(task.cost_usd)]
        .filter(Boolean)
        .join(" · ");
      const isReview = task.phase === "awaiting_human" && !!task.actions?.includes("approve");
      return (
        <Card href={link} title={task.title} place={place} badge={!isReview && <TaskBadge task={task} />}>
          {isReview ? <Evidence repo={repo} task={task} /> : <TaskWait task={task} />}
          <TaskActions repo={repo} task={task} />
        </Card>
      );
    }
    case "plan": {
      const { plan } = about;
      const state = plan.edited
        ? "its file was edited by hand"
        : plan.task_count === 0
          ? "planning failed"
          : `a draft of ${count(plan.task_count, "task")}`;
      return (
        <Card href={link} title={plan.title} place={`${repo} · ${numberOf(plan.id)} · ${state}`}>
          {!plan.edited && <PlanningStatus plan={plan} />}
          <div class="buttons">
            <PlanAction repo={repo} plan={plan} />
          </div>
        </Card>
      );
    }
    case "problem":
      return (
        <Card
          href={boardPath(repo)}
          title={about.has_stopped ? "Scheduling has stopped" : "A file cannot be read"}
          place={repo}
        >
          <Notice tone="attention" text={about.text} />
          {about.has_stopped && (
            <div class="buttons">
              <Button
                kind="primary"
                icon={RefreshCw}
                onClick={() => post("/api/repos/{repo}/restart", { repo })}
              >
                Start again
              </Button>
            </div>
          )}
        </Card>
      );
  }
}

interface CardProps {
  href: string;
  title: string;
  place: string;
  badge?: ComponentChildren;
  children: ComponentChildren;
}

function Card({ href, title, place, badge, children }: CardProps): VNode {
  const ref = useRef<HTMLElement>(null);
  useFocusHeir(ref, (card) => {
    const cards = [...document.querySelectorAll("article")];
    const place = cards.indexOf(card);
    return (cards[place + 1] ?? cards[place - 1])?.querySelector("a");
  });
  return (
    <article ref={ref} class="card stack inbox-card" aria-label={title}>
      <a class="row" href={href}>
        <div class="grows">
          <h3 class="clamped">{title}</h3>
          <p class="detail">{place}</p>
        </div>
        {badge}
        <Icon of={ChevronRight} />
      </a>
      {children}
    </article>
  );
}

/** Enough of a finished task to decide a small one on. */
function Evidence({ repo, task }: { repo: string; task: Api["TaskCard"] }): VNode {
  const params = { repo, id: task.id };
  const { data: [report, files] = [] } = useLoad(
    (signal) =>
      Promise.all([
        get("/v1/repos/{repo}/items/{id}/report", params, signal),
        get("/v1/repos/{repo}/items/{id}/diff", params, signal),
      ]),
    [task.head],
  );
  return (
    <>
      <p class="clamped">{report?.text.slice(0, 500).replace(/[`*]|^#+ /gm, "")}</p>
      <p class="row detail">
        <span class={`badge ${task.is_unchecked ? "attention" : "success"}`}>
          {task.is_unchecked ? "No checks" : "Checks passed"}
        </span>
        {files && (
          <>
            {count(files.length, "file")}
            <LineCounts of={files} />
          </>
        )}
      </p>
    </>
  );
}
