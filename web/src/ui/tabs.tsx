import type { ComponentChildren, VNode } from "preact";

export interface Tab<Name extends string> {
  name: Name;
  text: string;
  count?: number;
  /** After the text, such as a status. */
  mark?: ComponentChildren;
}

interface Props<Name extends string> {
  label: string;
  tabs: readonly Tab<Name>[];
  current: Name;
  onChange: (name: Name) => void;
}

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

export function Tabs<Name extends string>({ label, tabs, current, onChange }: Props<Name>): VNode {
  const step = (event: KeyboardEvent, from: number): void => {
    const place = (from + (STEPS[event.key] ?? Number.NaN) + tabs.length) % tabs.length;
    const next = tabs[place];
    if (!next) return;
    onChange(next.name);
    (event.currentTarget as HTMLElement).parentElement?.querySelectorAll("button")[place]?.focus();
  };
  return (
    <div class="tabs" role="tablist" aria-label={label}>
      {tabs.map(({ name, text, count, mark }, place) => (
        <button
          key={name}
          type="button"
          role="tab"
          aria-selected={name === current}
          tabIndex={name === current ? 0 : -1}
          onClick={() => onChange(name)}
          onKeyDown={(event) => step(event, place)}
        >
          {text} {count !== undefined && <span class="count">{count}</span>}
          {mark}
        </button>
      ))}
    </div>
  );
}
