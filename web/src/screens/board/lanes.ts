// Which cards the board shows, in which lane and order.

import type { Api } from "../../api/types";

type Task = Api["TaskCard"];
type Plans = ReadonlyMap<string, Api["PlanCard"]>;
export type Lane = Api["BoardLane"];

export const LANES: readonly [Lane, string][] = [
  ["todo", "To do"],
  ["doing", "Working"],
  ["checking", "Checking"],
  ["needs_you", "Needs you"],
  ["done", "Done"],
];

/** `filter` is empty, or `plan:<id>`, `priority:<level>` or `agent:<name>`. */
export function sortIntoLanes(
  tasks: Iterable<Task>,
  plans: Plans,
  search: string,
  filter: string,
): Record<Lane, Task[]> {
  const lanes: Record<Lane, Task[]> = { todo: [], doing: [], checking: [], needs_you: [], done: [] };
  const priority = (task: Task): string => plans.get(task.plan)?.priority ?? "";
  const facets = (task: Task): string[] => [
    `plan:${task.plan}`,
    `priority:${priority(task)}`,
    `agent:${task.agent}`,
  ];
  const isFound = finder(search);
  for (const task of tasks) {
    if (isFound(task) && (!filter || facets(task).includes(filter))) lanes[task.lane].push(task);
  }
  const inStartingOrder = (a: Task, b: Task): number =>
    compare(priority(a), priority(b)) || compare(a.plan, b.plan) || a.place - b.place;
  for (const [lane] of LANES) lanes[lane].sort(lane === "done" ? newestFirst : inStartingOrder);
  return lanes;
}

/** Whether an item's id or title holds every word of `search`. */
export function finder(search: string): (item: { id: string; title: string }) => boolean {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return ({ id, title }) => words.every((word) => `${id} ${title}`.toLowerCase().includes(word));
}

export function newestFirst(a: { id: string }, b: { id: string }): number {
  return compare(b.id, a.id);
}

function compare(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
