import type { Api } from "../api/types";

export const AUTO_LEVELS: [Api["Auto"], string][] = [
  ["run", "Run, I merge"],
  ["merge", "Run and merge"],
  ["off", "Paused"],
];

export const PRIORITIES: [Api["Priority"], string][] = [
  ["P0", "P0, highest"],
  ["P1", "P1"],
  ["P2", "P2"],
  ["P3", "P3, normal"],
  ["P4", "P4"],
  ["P5", "P5, lowest"],
];
