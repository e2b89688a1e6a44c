// Lays dependencies out in rows, each task below all that it comes after.

export const NODE = { width: 146, height: 68 };
const GAP = { across: 16, down: 36 };

interface Linked {
  id: string;
  after?: string[];
}

export interface Point {
  x: number;
  y: number;
}

export interface Layout {
  width: number;
  height: number;
  /** The middle of each task's top edge. Tasks with no dependency either way are left out. */
  nodes: Map<string, Point>;
  /** Each leaves the bottom of one row and enters the top of the next. */
  steps: { from: Point; to: Point; ends: boolean }[];
}

/** A task, or with no `id`, the gap that a longer edge takes through a row. */
interface Slot extends Point {
  id?: string;
  above: Slot[];
}

export function layOut(tasks: Linked[]): Layout {
  const rows: Slot[][] = [];
  /** For each task, its own slot and then those that carry its edges further down. */
  const trails = new Map<string, { row: number; slots: Slot[] }>();
  const place = (row: number, slot: Omit<Slot, "x" | "y">): Slot => {
    const placed = { ...slot, x: 0, y: row * (NODE.height + GAP.down) };
    rows[row] ??= [];
    rows[row].push(placed);
    return placed;
  };

  for (const { id, after } of inOrder(tasks)) {
    const firsts = after.flatMap((first) => trails.get(first) ?? []);
    const row = Math.max(0, ...firsts.map((trail) => trail.row + 1));
    const above = firsts.flatMap(({ row: start, slots }) => {
      while (start + slots.length < row) slots.push(place(start + slots.length, { above: slots.slice(-1) }));
      return slots[row - start - 1] ?? [];
    });
    trails.set(id, { row, slots: [place(row, { id, above })] });
  }

  const widthOf = (slot: Slot): number => (slot.id ? NODE.width : 0);
  const rowWidth = (row: Slot[]): number =>
    row.reduce((sum, slot) => sum + widthOf(slot) + GAP.across, -GAP.across);
  const width = Math.max(0, ...rows.map(rowWidth)) + GAP.across;
  const pull = ({ above }: Slot): number =>
    above.reduce((sum, slot) => sum + slot.x, 0) / (above.length || 1);
  for (const row of rows) {
    let left = (width - rowWidth(row)) / 2;
    for (const slot of row.sort((a, b) => pull(a) - pull(b))) {
      slot.x = left + widthOf(slot) / 2;
      left += widthOf(slot) + GAP.across;
    }
  }

  const slots = rows.flat();
  return {
    width,
    height: Math.max(0, rows.length * (NODE.height + GAP.down) - GAP.down),
    nodes: new Map(slots.flatMap((slot) => (slot.id ? [[slot.id, slot]] : []))),
    steps: slots.flatMap((to) =>
      to.above.map(({ x, y }) => ({ from: { x, y: y + NODE.height }, to, ends: !!to.id })),
    ),
  };
}

/** The linked tasks, each after its dependencies. A cycle, which only a hand edit makes, is cut open. */
function inOrder(tasks: Linked[]): Required<Linked>[] {
  const ids = new Set(tasks.map((task) => task.id));
  const within = tasks.map(({ id, after = [] }) => ({ id, after: after.filter((first) => ids.has(first)) }));
  const needed = new Set(within.flatMap((task) => task.after));
  let waiting = within.filter((task) => task.after.length > 0 || needed.has(task.id));
  const placed = new Map<string, Required<Linked>>();
  while (waiting[0]) {
    const before = placed.size;
    for (const task of waiting) if (task.after.every((first) => placed.has(first))) placed.set(task.id, task);
    if (placed.size === before) placed.set(waiting[0].id, waiting[0]);
    waiting = waiting.filter((task) => !placed.has(task.id));
  }
  return [...placed.values()];
}
