import { useEffect, useState } from "preact/hooks";

/** A number that grows every `everyMs`, while the page is in sight and `isDue` says so. */
export function useTicks(everyMs: number, isDue: () => boolean, inputs: readonly unknown[] = []): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => !document.hidden && isDue() && setTicks((count) => count + 1), everyMs);
    return () => clearInterval(timer);
  }, inputs);
  return ticks;
}
