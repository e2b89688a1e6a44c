import type { VNode } from "preact";
import type { Api } from "../api/types";
import { dollars } from "../format";
import { Notice } from "../ui/notice";

/** Why a draft has no tasks yet, and what an agent was paid to write them. */
export function PlanningStatus({ plan: { planning, task_count } }: { plan: Api["PlanCard"] }): VNode {
  if (planning?.state === "running") {
    return (
      <div class="card" role="status" aria-label="Planning">
        <p class="row">
          <span class="pulse" />
          An agent is reading the repository
        </p>
        <p class="detail">You can leave. The draft will be in your inbox.</p>
      </div>
    );
  }
  const absence = planning?.failure ? (
    <Notice tone="attention" text={planning.failure} />
  ) : (
    <p class="muted">{planning?.state === "cancelled" ? "Planning was stopped." : "None yet."}</p>
  );
  return (
    <>
      {task_count === 0 && absence}
      {planning && planning.cost_usd > 0 && (
        <p class="detail">
          Planning cost {planning.cost_unknown && "at least "}
          {dollars(planning.cost_usd)}.
        </p>
      )}
    </>
  );
}
