import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Button } from "./button";

const STEP = 20;

/** The first of many `items`, and an element to put after them that brings more as it comes into view. */
export function useGrowing<T>(items: readonly T[]): [shown: T[], more: VNode | null] {
  const [limit, setLimit] = useState(STEP);
  const rest = items.length - limit;
  return [
    items.slice(0, limit),
    rest > 0 ? <More key={limit} onWanted={() => setLimit(limit + STEP)} /> : null,
  ];
}

export function More({ onWanted }: { onWanted: () => void }): VNode {
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && onWanted());
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={ref} class="stack">
      <Button kind="quiet" onClick={onWanted}>
        Show more
      </Button>
    </div>
  );
}
