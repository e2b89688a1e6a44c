import type { VNode } from "preact";
import type { Api } from "../api/types";
import { dollars, duration } from "../format";
import "./limits.css";

const OWNERS: Record<Api["LimitScope"], string> = { task: "The task's", plan: "The plan's", day: "Today's" };
const AMOUNTS: Record<Api["Measure"], (amount: number) => string> = {
  cost: dollars,
  tokens: (amount) => amount.toLocaleString("en"),
  time: duration,
};

/** Budgets, and how much of each is spent. */
export function Limits({ limits = [] }: { limits?: Api["BudgetLimit"][] }): VNode | null {
  if (limits.length === 0) return null;
  return (
    <ul class="card stack" aria-label="Budgets">
      {limits.map(({ scope, measure, max, spent }) => (
        <li key={scope + measure} class={`limit ${spent >= max ? "attention" : "working"}`}>
          <span class="detail">
            {OWNERS[scope]} {measure}
          </span>
          {AMOUNTS[measure](spent)} of {AMOUNTS[measure](max)}
          <span class="limit-bar">
            <span style={{ width: `${Math.min(100, (100 * spent) / max)}%` }} />
          </span>
        </li>
      ))}
    </ul>
  );
}
