import { Check, Play, Square, Workflow } from "lucide";
import type { VNode } from "preact";
import { post } from "../api/http";
import type { Api } from "../api/types";
import { Button } from "../ui/button";

interface Props {
  repo: string;
  plan: Api["PlanCard"];
  /** The screen does not show the plan's latest revision yet. */
  isBehind?: boolean;
}

/** What a plan that waits for its owner needs, if it does. The keys keep one button from inheriting that another is busy. */
export function PlanAction({ repo, plan, isBehind }: Props): VNode | null {
  const params = { repo, id: plan.id };
  if (plan.edited) {
    return (
      <Button
        key="adopt"
        kind="primary"
        icon={Check}
        onClick={() => post("/api/repos/{repo}/items/{id}/adopt", params)}
      >
        Accept the edit
      </Button>
    );
  }
  if (plan.status !== "draft") return null;
  if (plan.planning?.state === "running") {
    return (
      <Button
        key="stop"
        icon={Square}
        onClick={() => post("/api/repos/{repo}/items/{id}/planning/cancel", params)}
      >
        Stop planning
      </Button>
    );
  }
  if (plan.task_count === 0) {
    return (
      <Button
        key="plan"
        kind="primary"
        icon={Workflow}
        onClick={() => post("/api/repos/{repo}/items/{id}/planning", params)}
      >
        {plan.planning ? "Plan again" : "Plan this"}
      </Button>
    );
  }
  const run = (): Promise<unknown> =>
    post("/api/repos/{repo}/items/{id}/run", params, { revision: plan.revision ?? "" });
  return (
    <Button key="run" kind="primary" icon={Play} disabled={isBehind} onClick={run}>
      Confirm and run
    </Button>
  );
}
