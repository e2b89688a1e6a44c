// A transcript as far as this page knows it: the newest blocks, kept current, and whichever pages were read.

import { signal } from "@preact/signals";
import type { Got } from "../../api/http";
import type { Api } from "../../api/types";

export type Block = Api["TranscriptBlock"];
export type Entry = Api["TranscriptEntry"];

type Page = Got<"/api/repos/{repo}/sessions/{session}/transcript">;

export const PAGE_BLOCKS = 50;
const MAX_KEPT_BLOCKS = 2000;
/** Of the newest blocks and of those around the reader, which are never let go. */
const KEPT_NEARBY = 300;

/** This many links in a minute that got no further may each have died of the same huge change. */
const MAX_STALLS = 3;
const MINUTE_MS = 60_000;

export interface Following {
  /** Called for each link. */
  cursor: () => number;
  onBatch: (batch: Api["TranscriptChanges"]) => void;
  onFailure: (message: string) => void;
}

export interface Source {
  page: (stretch: { before?: number; limit: number }, signal: AbortSignal) => Promise<Page>;
  /** Returns the function that ends it. */
  watch: (following: Following) => () => void;
}

export class TranscriptStore {
  /** Counts changes, at most one a frame. It is 0 until the first page is here. */
  readonly revision = signal(0);
  readonly error = signal<string | undefined>(undefined);
  total = 0;
  /** Counts the times that every block was dropped. */
  generation = 0;
  /** The indexes that the reader has on the page. */
  inUse = { start: 0, end: 0 };

  private readonly source: Source;
  private readonly blocks = new Map<number, Block>();
  private cursor = 0;
  private unwanted = new AbortController();
  private isFilling = false;
  private frame = 0;
  /** When links were begun at the present cursor. */
  private stalls: number[] = [];

  constructor(source: Source) {
    this.source = source;
  }

  /** Reads the newest page, and follows on from it. */
  async open(mayStartOver = true): Promise<void> {
    this.close();
    const { signal } = this.unwanted;
    const page = await this.read({ limit: PAGE_BLOCKS });
    if (!page) return;
    if (page.cursor !== this.cursor || this.generation === 0) {
      this.clear();
      for (const block of page.blocks) this.blocks.set(block.index, block);
      [this.total, this.cursor] = [page.total, page.cursor];
    }
    this.stalls = [];
    this.error.value = undefined;
    this.revision.value++;
    const stop = this.source.watch({
      cursor: () => this.resume(),
      onBatch: (batch) => this.apply(batch),
      onFailure: (message) => {
        // The cursor may be what was refused, and a page gives a new one.
        if (mayStartOver || this.cursor !== page.cursor) void this.open(false);
        else this.error.value = message;
      },
    });
    signal.addEventListener("abort", stop);
  }

  close(): void {
    this.unwanted.abort();
    this.unwanted = new AbortController();
  }

  at(index: number): Block | undefined {
    return this.blocks.get(index);
  }

  /** How far a range that ends at `edge` can grow towards `goal` with the blocks that are here. */
  reach(edge: number, goal: number): number {
    let reached = edge;
    while (reached > goal && this.blocks.has(reached - 1)) reached--;
    while (reached < goal && this.blocks.has(reached)) reached++;
    return reached;
  }

  /** Reads the missing blocks from `start` up to `end`, or the last of them if they are very large. */
  async fill(start: number, end: number): Promise<void> {
    if (this.isFilling || this.error.peek()) return;
    this.isFilling = true;
    const [generation, before] = [this.generation, this.reach(end, start + 1)];
    const page = await this.read({ before, limit: before - start });
    this.isFilling = false;
    for (const block of (generation === this.generation && page?.blocks) || []) {
      // A page has its own cursor. What the watch has put here is in step with the changes to come.
      if (!this.blocks.has(block.index)) this.blocks.set(block.index, block);
    }
    this.changed();
  }

  private async read(stretch: { before?: number; limit: number }): Promise<Page | undefined> {
    const { signal } = this.unwanted;
    try {
      return await this.source.page(stretch, signal);
    } catch (error) {
      if (!signal.aborted) this.error.value = (error as Error).message;
      return undefined;
    }
  }

  /** A link that is slow to bring one message is taken for dead. A page may take as long as it needs. */
  private resume(): number {
    this.stalls = [...this.stalls.filter((time) => Date.now() - time < MINUTE_MS), Date.now()];
    if (this.stalls.length > MAX_STALLS) queueMicrotask(() => this.open());
    return this.cursor;
  }

  private apply({ cursor, changes }: Api["TranscriptChanges"]): void {
    for (const change of changes) {
      if (change.op === "reset") {
        this.clear();
      } else if (change.op === "put") {
        this.blocks.set(change.index, change);
        this.total = Math.max(this.total, change.index + 1);
      } else {
        const { index, text } = change;
        const entries = this.at(index)?.entries.map((entry) => ({ ...entry, text: entry.text + text }));
        if (entries) this.blocks.set(index, { index, entries });
      }
    }
    [this.cursor, this.stalls] = [cursor, []];
    this.error.value = undefined;
    this.changed();
  }

  private clear(): void {
    this.blocks.clear();
    this.total = 0;
    this.generation++;
  }

  private changed(): void {
    if (this.blocks.size > MAX_KEPT_BLOCKS) this.forgetDistant();
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.revision.value++;
    });
  }

  private forgetDistant(): void {
    const { start, end } = this.inUse;
    for (const index of this.blocks.keys()) {
      const isNearReader = index >= start - KEPT_NEARBY && index < end + KEPT_NEARBY;
      if (!isNearReader && index < this.total - KEPT_NEARBY) this.blocks.delete(index);
    }
  }
}
