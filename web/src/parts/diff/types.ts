import type { ComponentChildren } from "preact";

import type { Side } from "./patch";

export interface ChangedFile {
  path: string;
  added: number;
  removed: number;
  renamed_from?: string | null;
}
export type LoadFile = (path: string, signal: AbortSignal) => Promise<{ text: string; truncated: boolean }>;

export interface Place {
  path: string;
  side: Side;
  line: number;
}

/** Drawn under its line, or at the top of its file if the diff does not show that line. */
export interface Note extends Place {
  key: string;
  content: ComponentChildren;
}
