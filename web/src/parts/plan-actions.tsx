import { Check, Play, Square, Workflow } from "lucide";
import type { VNode } from "preact";
import { post } from "../api/http";
import type { Api } from "../api/types";
import { Button } from "../ui/button";

/** What a plan that waits for its owner needs, if it does. */
export function PlanAction({ repo, plan }: { repo: string; plan: Api["PlanCard"] }): VNode | null {
  const params = { repo, id: plan.id };
  if (plan.edited) {
    return (
      <Button kind="primary" icon={Check} onClick={() => post("/api/repos/{repo}/items/{id}/adopt", params)}>
        Accept the edit
      </Button>
    );
  }
  if (plan.status !== "draft") return null;
  if (plan.planning?.state === "running") {
    return (
      <Button icon={Square} onClick={() => post("/api/repos/{repo}/items/{id}/planning/cancel", params)}>
        Stop planning
      </Button>
    );
  }
  if (plan.task_count === 0) {
    return (
      <Button
        kind="primary"
        icon={Workflow}
        onClick={() => post("/api/repos/{repo}/items/{id}/planning", params)}
      >
        {plan.planning ? "Plan again" : "Plan this"}
      </Button>
    );
  }
  const run = async (): Promise<void> => {
    await post("/v1/repos/{repo}/items/{id}/confirm", params);
    await post("/v1/repos/{repo}/items/{id}/auto", params, { level: "run" });
  };
  return (
    <Button kind="primary" icon={Play} onClick={run}>
      Confirm and run
    </Button>
  );
}
