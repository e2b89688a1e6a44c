export interface Rework {
  /** The attempt that it was written for. */
  attempt: number;
  /** Set where radian, and not the owner, asked for it. */
  cause?: string;
  text: string;
}

/** A task's body is its brief, then a section for each rework. */
export function splitBody(body: string): { brief: string; reworks: Rework[] } {
  const [brief = "", ...parts] = body.split(/^## Rework (\d+)(?: \((.+)\))?$/m);
  const reworks: Rework[] = [];
  for (let at = 0; at < parts.length; at += 3) {
    const [attempt, cause, text = ""] = parts.slice(at, at + 3);
    reworks.push({ attempt: Number(attempt), cause, text: text.replace(/^\n+/, "").trimEnd() });
  }
  return { brief: brief.trim(), reworks };
}
