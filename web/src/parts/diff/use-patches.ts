import { useEffect, useMemo, useState } from "preact/hooks";
import { type Patch, parsePatch } from "./patch";
import type { ChangedFile, LoadFile } from "./types";

const MAX_REQUESTS = 4;
/** What only flies past is not asked for. */
const SETTLE_MS = 40;

export interface Fetched {
  patch?: Patch;
  isTruncated?: boolean;
  error?: string;
}

/** Reads the diffs of the files in view, a few at a time. One that is out of date stays until its successor is here. */
export class Patches {
  byPath: ReadonlyMap<string, Fetched> = new Map();
  private readonly current = new Set<string>();
  private readonly requests = new Map<string, AbortController>();
  private wanted: readonly string[] = [];
  private timer?: number;

  constructor(
    public loadFile: LoadFile,
    private readonly onChange: () => void,
  ) {}

  /** The most urgent first. Requests for any other file are dropped. */
  want(paths: readonly string[]): void {
    this.wanted = paths;
    for (const path of this.requests.keys()) if (!paths.includes(path)) this.drop(path);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.fill(), this.byPath.size > 0 ? SETTLE_MS : 0);
  }

  outdate(): void {
    this.current.clear();
    for (const path of this.requests.keys()) this.drop(path);
  }

  retry(path: string): void {
    this.current.delete(path);
    this.fill();
  }

  private drop(path: string): void {
    this.requests.get(path)?.abort();
    this.requests.delete(path);
  }

  private fill(): void {
    const missing = this.wanted.filter((path) => !this.current.has(path) && !this.requests.has(path));
    for (const path of missing.slice(0, MAX_REQUESTS - this.requests.size)) void this.fetch(path);
  }

  private async fetch(path: string): Promise<void> {
    const request = new AbortController();
    this.requests.set(path, request);
    const fetched = await this.loadFile(path, request.signal).then(
      ({ text, truncated }): Fetched => ({ patch: parsePatch(text), isTruncated: truncated }),
      (error: Error): Fetched => ({ error: error.message }),
    );
    if (request.signal.aborted) return;
    this.requests.delete(path);
    this.current.add(path);
    this.byPath = new Map(this.byPath).set(path, fetched);
    this.onChange();
    this.fill();
  }
}

/** A new list of `files` outdates all that was read. */
export function usePatches(files: readonly ChangedFile[], loadFile: LoadFile): Patches {
  const [, setChanges] = useState(0);
  // At a frame the list has just heard of any scrolling, so keeping its place does not undo that.
  const redraw = (): unknown => requestAnimationFrame(() => setChanges((count) => count + 1));
  const [patches] = useState(() => new Patches(loadFile, redraw));
  patches.loadFile = loadFile;
  useMemo(() => patches.outdate(), [files]);
  useEffect(() => () => patches.want([]), []);
  return patches;
}
