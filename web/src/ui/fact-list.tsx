import type { ComponentChildren, VNode } from "preact";

/** Names and values. One with no value is left out. */
export function FactList({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="fact-list">
      {Object.entries(facts).map(
        ([name, value]) =>
          !!value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
