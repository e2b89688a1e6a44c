import type { VNode } from "preact";

/** The lines that these files add and remove, together. */
export function LineCounts({ of }: { of: readonly { added: number; removed: number }[] }): VNode {
  const sum = (key: "added" | "removed"): number => of.reduce((total, file) => total + file[key], 0);
  const [added, removed] = [sum("added"), sum("removed")];
  return (
    <span class="line-counts">
      {added > 0 && <span class="success toned"> +{added.toLocaleString("en")}</span>}
      {removed > 0 && <span class="danger toned"> −{removed.toLocaleString("en")}</span>}
    </span>
  );
}
