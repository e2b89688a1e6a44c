import type { Api } from "../../api/types";

export const TAB_NAMES = ["overview", "conversation", "changes", "checks"] as const;
export type TabName = (typeof TAB_NAMES)[number];

/** What matters most in the task's phase. */
export function openingTab(task: Api["TaskCard"], plan: Api["PlanCard"] | undefined): TabName {
  switch (task.phase) {
    case "ready": {
      const isAboutToStart =
        task.lane === "todo" && !task.after && plan?.status === "confirmed" && plan.auto !== "off";
      return isAboutToStart ? "conversation" : "overview";
    }
    case "starting":
    case "running":
      return "conversation";
    case "verifying":
      return "checks";
    case "rework_pending":
      return task.actions?.includes("recheck") ? "checks" : "overview";
    case "awaiting_human":
      return "changes";
    default:
      return "overview";
  }
}
