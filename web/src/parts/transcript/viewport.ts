// Which blocks are on the page, and keeping the reader's place among them.
//
// The rows are ordinary elements in the flow, so selecting and finding text work. Only a few screens'
// worth are there at a time: more are added as the reader nears an edge, and the far ones are taken away.

import { PAGE_BLOCKS, type TranscriptStore } from "./store";

const MIN_MARGIN_PX = 800;
/** Rows are taken away only beyond this many margins from the screen, and only if there are many. */
const FAR_MARGINS = 3;
const MANY_ROWS = 120;
const STEP_BLOCKS = 25;
/** Scrolling down to this near the end counts as reaching it, since the end moves while text streams. */
const NEAR_END_PX = 48;

export class Viewport {
  start = 0;
  end = 0;
  /** Whether it follows the end of the transcript. */
  isPinned = true;

  private readonly store: TranscriptStore;
  private readonly redraw: () => void;
  private scroller?: HTMLElement;
  private rows?: HTMLCollectionOf<HTMLElement>;
  private generation = 0;
  private opensAt?: number;
  private top = 0;
  /** The first row in sight, and where it was among the rows. */
  private anchor?: { row: HTMLElement; offset: number };

  constructor(store: TranscriptStore, redraw: () => void, opensAt?: number) {
    [this.store, this.redraw, this.opensAt] = [store, redraw, opensAt];
  }

  /** Each child of `list` has its block's index as `data-index`. Returns the function that lets go. */
  attach(scroller: HTMLElement, list: HTMLElement): () => void {
    [this.scroller, this.rows] = [scroller, list.children as HTMLCollectionOf<HTMLElement>];
    const sizes = new ResizeObserver(() => this.settle());
    for (const element of [scroller, ...scroller.children]) sizes.observe(element);
    scroller.onscroll = () => {
      this.noteScrolling();
      this.settle();
    };
    return () => sizes.disconnect();
  }

  /** Before the rows change. */
  prepare(): void {
    const { store } = this;
    this.noteScrolling();
    const isNew = this.generation !== store.generation;
    this.generation = store.generation;
    if (isNew && this.opensAt !== undefined && this.opensAt < store.total) {
      [this.start, this.end, this.isPinned, this.opensAt] = [this.opensAt, this.opensAt, false, undefined];
    } else if (isNew || (this.isPinned && store.total - this.end > PAGE_BLOCKS)) {
      this.start = store.reach(store.total, store.total - PAGE_BLOCKS);
      this.isPinned = true;
    }
    if (this.isPinned) this.end = store.total;
    store.inUse = { start: this.start, end: this.end };
  }

  /** After the rows or their sizes have changed. */
  settle(): void {
    const { scroller, anchor } = this;
    if (!scroller?.clientHeight) return;
    const shift = anchor?.row.isConnected ? anchor.row.offsetTop - anchor.offset : 0;
    const wanted = this.isPinned ? scroller.scrollHeight - scroller.clientHeight : this.top + shift;
    // A needless write would stop a phone's fling, or its bounce at the end.
    if (this.isPinned ? below(scroller) > 1 : Math.abs(wanted - scroller.scrollTop) >= 1) {
      scroller.scrollTop = wanted;
    }
    this.top = scroller.scrollTop;
    const row = this.firstRowBelow(this.top);
    this.anchor = row && { row, offset: row.offsetTop };
    this.moveEdges(scroller);
  }

  pin(): void {
    this.noteScrolling();
    this.setPinned(true);
  }

  /** So that a row which the reader opens grows downwards from where it is. */
  unpin(): void {
    this.isPinned = false;
    requestAnimationFrame(this.redraw);
  }

  private noteScrolling(): void {
    const { scroller } = this;
    if (!scroller?.clientHeight) return;
    const [moved, left] = [scroller.scrollTop - this.top, below(scroller)];
    this.top = scroller.scrollTop;
    const showsLast = this.store.inUse.end >= this.store.total;
    if (left <= (moved > 0 ? NEAR_END_PX : 2)) this.setPinned(this.isPinned || showsLast);
    else if (moved < 0) this.setPinned(false);
  }

  private setPinned(isPinned: boolean): void {
    if (isPinned === this.isPinned) return;
    this.isPinned = isPinned;
    this.redraw();
  }

  private moveEdges(scroller: HTMLElement): void {
    const { store, start, end } = this;
    if (this.generation !== store.generation) return;
    const margin = Math.max(scroller.clientHeight, MIN_MARGIN_PX);
    if (!this.isPinned && end < store.total && below(scroller) < margin) {
      this.end = store.reach(end, Math.min(end + STEP_BLOCKS, store.total));
      if (this.end === end) void store.fill(end, Math.min(end + PAGE_BLOCKS, store.total));
    } else if (start > 0 && this.top < margin) {
      this.start = store.reach(start, start - STEP_BLOCKS);
      if (this.start === start) void store.fill(Math.max(start - PAGE_BLOCKS, 0), start);
    } else if ((this.rows?.length ?? 0) > MANY_ROWS) {
      const far = FAR_MARGINS * margin;
      const [first, beyond] = [this.top - far, this.top + scroller.clientHeight + far].map((line) =>
        this.firstRowBelow(line),
      );
      if (first && first !== this.rows?.[0]) this.start = Number(first.dataset.index);
      if (beyond) this.end = Number(beyond.dataset.index) + 1;
    }
    if (start !== this.start || end !== this.end) this.redraw();
  }

  private firstRowBelow(line: number): HTMLElement | undefined {
    return [...(this.rows ?? [])].find((row) => row.offsetTop + row.offsetHeight > line);
  }
}

function below(scroller: HTMLElement): number {
  return scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop;
}
