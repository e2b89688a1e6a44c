// Takes the picture at the top of the README: the real app, with the fake agent's scripted work.

import { resolve } from "node:path";
import { expect, test } from "../e2e/support";

const SLUG = `/** Turns a title into the last part of a URL. */
export function slug(title) {
  return title.trim().toLowerCase().replace(/\\s+/g, "-");
}
`;
const NEW_SLUG = `/** Turns a title into the last part of a URL. */
export function slug(title) {
  const words = title.toLowerCase().match(/[\\p{L}\\d]+/gu);
  return words?.join("-") ?? "untitled";
}
`;
const TEST = `import { equal } from "node:assert/strict";
import { test } from "node:test";
import { slug } from "./slug.js";

test("punctuation is dropped", () => {
  equal(slug("Hello, World!"), "hello-world");
});
`;

const write = (path: string, text: string) => `RUN: echo ${btoa(text)} | base64 -d > ${path}`;

test("the board, the inbox and a change", async ({ machine, browser }) => {
  const checks = ["if [ -e slow ]; then sleep 300; fi"];
  const shop = machine.project("shop", {
    files: { "slug.js": SLUG },
    checks,
    config: "limits.concurrency = 4",
  });
  machine.project("docs-site");
  const queue = (title: string, brief: string, ...options: string[]) =>
    shop.arc("do", brief, "--title", title, ...options);
  const done = ["Upgrade the payment SDK", "Fix the flaky checkout test", "Cache product thumbnails"];
  for (const [place, title] of done.entries())
    queue(title, `RUN: touch ${place}\nCOST: 0.${4 + place * 2}${place + 2}`, "--auto", "merge");
  await expect.poll(() => JSON.parse(shop.arc("activity", "--json")).merged.count).toBe(done.length);

  const report = "SAY: slug() now keeps only letters and digits, in any script. I added a test for it.";
  const review = queue(
    "Make slug() drop punctuation",
    [write("slug.js", NEW_SLUG), write("slug.test.js", TEST), "COST: 0.31", report].join("\n"),
  );
  await expect.poll(() => shop.arc("list")).toContain("awaiting_human");
  queue("Validate postcodes at checkout", "RUN: touch slow\nCOST: 0.54");
  queue("Retry failed webhooks with backoff", "WAIT:", "--priority", "P1");
  const { id: plan } = await machine.api("/api/repos/shop/plans", { request: "Export orders" });
  let after: string[] = [];
  for (const title of ["Stream orders from the database", "Write them as CSV", "Add an Export button"]) {
    after = [(await machine.api(`/api/repos/shop/items/${plan}/tasks`, { title, brief: "WAIT:", after })).id];
  }
  shop.arc("confirm", plan);
  shop.arc("auto", plan, "run");
  await machine.api("/v1/repos/docs-site/sessions", {
    text: "The build takes four minutes now. Find out which step is slow, and whether a cache would help.\nAPPROVE: npm run build -- --profile",
  });

  const shoot = async (
    width: number,
    height: number,
    colorScheme: "light" | "dark",
    path: string,
    ...awaited: string[]
  ) => {
    const page = await browser.newPage({
      viewport: { width, height },
      colorScheme,
      deviceScaleFactor: 2,
      hasTouch: width < 900,
    });
    await page.goto(machine.signInLink());
    await page.getByText("Live", { exact: true }).waitFor();
    await page.goto(machine.url + path);
    for (const text of awaited) await page.getByText(text).first().waitFor();
    await page.waitForLoadState("networkidle");
    return `data:image/png;base64,${(await page.screenshot()).toString("base64")}`;
  };
  const board = await shoot(1220, 770, "light", "/repos/shop", "Its checks are running");
  const inbox = await shoot(375, 770, "dark", "/", "Run this command?", "2 files");
  const change = await shoot(375, 770, "light", `/repos/shop/tasks/${review}`, "untitled");

  const page = await browser.newPage({ viewport: { width: 1600, height: 640 }, deviceScaleFactor: 1.25 });
  await page.setContent(`<style>
    body { display: flex; justify-content: space-between; align-items: center; margin: 8px }
    img { height: 606px; border: 1px solid #8886; border-radius: 12px }
    .phone { border: 6px solid #3a3d42; border-radius: 28px }
  </style>
  <img src="${board}"><img src="${inbox}" class="phone"><img src="${change}" class="phone">`);
  await page.screenshot({ path: resolve(import.meta.dirname, "../../docs/app.png"), omitBackground: true });
});
