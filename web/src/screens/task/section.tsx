import type { ComponentChildren, VNode } from "preact";

export function Section({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="task-section" aria-label={title}>
      <h2 class="section-title">{title}</h2>
      {children}
    </section>
  );
}

/** Names and values. One with no value is left out. */
export function FactList({
  facts,
  children,
}: {
  facts: Record<string, ComponentChildren>;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="card stack">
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
      {children}
    </div>
  );
}
