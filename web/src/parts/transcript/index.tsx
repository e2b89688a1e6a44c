// The one component that draws a transcript, be it a session's or an attempt's.

import { ArrowDown, LoaderCircle } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useReducer, useRef } from "preact/hooks";
import { Button } from "../../ui/button";
import { Icon } from "../../ui/icon";
import { Notice } from "../../ui/notice";
import { planOf } from "./plan";
import { Row, type Surroundings } from "./row";
import { type Block, type Source, TranscriptStore } from "./store";
import { Viewport } from "./viewport";
import "./transcript.css";

interface Props extends Surroundings {
  store: TranscriptStore;
  /** The index of the block to open at, in place of the end. */
  at?: number;
  /** Each time that this goes up, it goes to the end. */
  jumps?: number;
  /** Follows the last block. */
  children?: ComponentChildren;
}

/** Follows a transcript for as long as `inputs` stay the same. */
export function useTranscript(source: Source, inputs: readonly unknown[]): TranscriptStore {
  const store = useMemo(() => new TranscriptStore(source), inputs);
  useEffect(() => {
    void store.open();
    return () => store.close();
  }, [store]);
  return store;
}

export function Transcript({ store, at, jumps, children, ...surroundings }: Props): VNode {
  const [scroller, list] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const [, redraw] = useReducer((count: number, _: undefined) => count + 1, 0);
  const viewport = useMemo(() => new Viewport(store, () => redraw(undefined), at), [store, at]);
  useLayoutEffect(
    () => (scroller.current && list.current ? viewport.attach(scroller.current, list.current) : undefined),
    [viewport],
  );
  useLayoutEffect(() => viewport.settle());
  useLayoutEffect(() => {
    if (jumps) viewport.pin();
  }, [jumps]);

  const [hasArrived, error] = [store.revision.value > 0, store.error.value];
  viewport.prepare();
  const { start, end, isPinned } = viewport;
  const blocks = Array.from({ length: end - start }, (_, place) => store.at(start + place) ?? []).flat();
  const latestPlan = blocks.findLast(({ entries: [entry] }: Block) => entry && planOf(entry));
  return (
    <div class="transcript">
      <div
        class="transcript-scroller"
        ref={scroller}
        role="log"
        aria-live="off"
        aria-label="Conversation"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        tabIndex={0}
      >
        <div class="column">
          {(start > 0 || (!hasArrived && !error)) && <More />}
          <div ref={list} onClickCapture={(event) => opensRow(event) && viewport.unpin()}>
            {blocks.map((block) => (
              <Row
                key={`${store.generation} ${block.index}`}
                block={block}
                isFound={block.index === at}
                isCurrent={block === latestPlan || block.index === store.total - 1}
                {...surroundings}
              />
            ))}
          </div>
          {end < store.total ? <More /> : hasArrived && children}
        </div>
      </div>
      {error && (
        <div class="transcript-error column stack">
          <Notice tone="danger" text={error} />
          <div class="buttons">
            <Button onClick={() => store.open()}>Try again</Button>
          </div>
        </div>
      )}
      {!isPinned && !error && (
        <div class="transcript-jump">
          <Button icon={ArrowDown} label="Jump to latest" onClick={() => viewport.pin()} />
        </div>
      )}
    </div>
  );
}

/** The line that says that the agent is at work. */
export function Working(): VNode {
  return (
    <p class="transcript-working">
      <span class="pulse" /> Working
    </p>
  );
}

function More(): VNode {
  return (
    <div class="transcript-more" role="img" aria-label="Loading">
      <Icon of={LoaderCircle} spins />
    </div>
  );
}

function opensRow(event: Event): boolean {
  return (event.target as Element).closest("[aria-expanded=false]") !== null;
}
