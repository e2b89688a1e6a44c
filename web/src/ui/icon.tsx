import type { IconNode } from "lucide";
import { h, type VNode } from "preact";

/** Decoration only: whatever holds it gives the name. */
export function Icon({ of, spins }: { of: IconNode; spins?: boolean }): VNode {
  return (
    <svg class={spins ? "icon spins" : "icon"} viewBox="0 0 24 24" aria-hidden="true">
      {of.map(([tag, attributes]) => h(tag, attributes as object))}
    </svg>
  );
}
