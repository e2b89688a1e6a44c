import type { Signal } from "@preact/signals";
import type { VNode } from "preact";

interface Props {
  /** Those that it could come after. */
  tasks: { id: string; title: string }[];
  after: Signal<string[]>;
}

export function AfterField({ tasks, after }: Props): VNode | null {
  if (tasks.length === 0) return null;
  const toggle = (id: string): void => {
    after.value = after.value.includes(id) ? after.value.filter((it) => it !== id) : [...after.value, id];
  };
  return (
    <fieldset>
      <legend class="detail">Starts once these are merged</legend>
      {tasks.map(({ id, title }) => (
        <label key={id} class="choice">
          <input type="checkbox" checked={after.value.includes(id)} onChange={() => toggle(id)} />
          {title}
        </label>
      ))}
    </fieldset>
  );
}
