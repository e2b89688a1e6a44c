// Draws public/icons from public/icon.svg. Run it from web/: node scripts/icons.mjs "$(command -v chromium)"

import { readFileSync } from "node:fs";
import { chromium } from "@playwright/test";

// The system cuts its own shape out of a full square. Android's status bar takes only an outline.
const FULL_SQUARE = "rect { rx: 0 }";
const ICONS = [
  ["192", 192, ""],
  ["512", 512, ""],
  ["apple", 180, FULL_SQUARE],
  ["maskable", 512, `${FULL_SQUARE} path { scale: 0.86; transform-origin: center }`],
  ["badge", 96, "rect { display: none } path { scale: 1.4; transform-origin: center }"],
];

const browser = await chromium.launch({ executablePath: process.argv[2] });
for (const [name, size, style] of ICONS) {
  const page = await browser.newPage({ viewport: { width: size, height: size } });
  await page.setContent(`<style>body { margin: 0 } ${style}</style>${readFileSync("public/icon.svg")}`);
  await page.screenshot({ path: `public/icons/${name}.png`, omitBackground: true });
}
await browser.close();
