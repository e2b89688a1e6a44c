import { effect, type Signal, signal } from "@preact/signals";

const signals = new Map<string, Signal<unknown>>();

/** A signal that outlives the page, and that this origin's tabs share. Its initial value takes no storage. */
export function stored<T>(name: string, initial: T): Signal<T> {
  const known = signals.get(name);
  if (known) return known as Signal<T>;
  const key = `radian:${name}`;
  const read = (): T => JSON.parse(localStorage.getItem(key) ?? "null") ?? initial;
  const value = signal(read());
  effect(() => {
    const json = JSON.stringify(value.value);
    try {
      if (json === JSON.stringify(initial)) localStorage.removeItem(key);
      else localStorage.setItem(key, json);
    } catch (error) {
      console.warn(`${name} will not survive a reload`, error);
    }
  });
  addEventListener("storage", (event) => {
    if (event.key === key) value.value = read();
  });
  signals.set(name, value);
  return value;
}

/** What the owner has typed and not yet sent. */
export function draft(name: string): Signal<string> {
  return stored(`draft:${name}`, "");
}
