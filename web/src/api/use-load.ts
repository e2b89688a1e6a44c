import { useEffect, useState } from "preact/hooks";
import { reconnections } from "./link";

export interface Loaded<T> {
  /** Kept while it is being read again. */
  data?: T;
  error?: string;
  reload: () => void;
}

/** Reads something from the hub, and again when `inputs` change or after a gap in the link. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, inputs: readonly unknown[]): Loaded<T> {
  const [result, setResult] = useState<{ data?: T; error?: string }>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    const unwanted = new AbortController();
    load(unwanted.signal)
      .then(
        (data) => ({ data }),
        (error: Error) => ({ error: error.message }),
      )
      .then((outcome) => unwanted.signal.aborted || setResult(outcome));
    return () => unwanted.abort();
  }, [...inputs, reloads, reconnections.value]);
  return { ...result, reload: () => setReloads((count) => count + 1) };
}
