import type { ComponentChildren, VNode } from "preact";

export function Section({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="section" aria-label={title}>
      <h2 class="section-title">{title}</h2>
      {children}
    </section>
  );
}
