import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test as base, expect, type Page } from "@playwright/test";
import type Axe from "axe-core";
import { Machine } from "./machine";

export { expect };

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** `machine` has a running hub. `app` is a page that is signed in to it, and fails its test if it misbehaves. */
export const test = base.extend<{ machine: Machine; app: Page }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  machine: async ({}, use) => {
    const machine = new Machine();
    await machine.startHub();
    await use(machine);
    await machine.dispose();
  },
  baseURL: ({ machine }, use) => use(machine.url),
  app: async ({ page, machine }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
    page.on("request", (request) => {
      if (!/^(data:|blob:|http:\/\/127\.0\.0\.1:)/.test(request.url())) faults.push(`asked ${request.url()}`);
    });
    await page.goto(machine.signInLink());
    await expectConnection(page, "Live");
    await use(page);
    expect(faults).toEqual([]);
  },
});

export function expectConnection(page: Page, state: "Live" | "Reconnecting") {
  return expect(page.getByRole("status", { name: "Connection" })).toHaveText(state);
}

/**
 * Holds the screen as it is now against axe, and on a phone against overflow and small targets.
 * With SCREENSHOTS set to a folder, it also saves a picture of each theme there.
 */
export async function inspect(page: Page, name: string) {
  const size = test.info().project.name;
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(AXE);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${size}-${colorScheme}.png`) });
    expect(await page.evaluate(violations, colorScheme === "dark"), `${name} in ${colorScheme}`).toEqual([]);
  }
  if (size === "phone") expect(await page.evaluate(misfits), name).toEqual([]);
}

async function violations(ofContrastOnly: boolean) {
  const { axe } = window as unknown as { axe: typeof Axe };
  const only = ofContrastOnly ? { runOnly: ["color-contrast"] } : {};
  const found = await axe.run({ ...only, resultTypes: ["violations"], preload: false });
  return found.violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
}

function misfits() {
  const found: string[] = [];
  const scope = document.querySelector("dialog[open]") ?? document.body;
  for (const element of scope.querySelectorAll("*")) {
    if (!element.checkVisibility() || element.closest(".unseen")) continue;
    const describe = () => element.outerHTML.slice(0, 160);
    // What may be panned says so with `data-pans`.
    const isPanned = element.parentElement?.closest("[data-pans]");
    if (
      element.getBoundingClientRect().right > innerWidth + 0.5 &&
      !isPanned &&
      !element.closest(".clipped, .screen-title")
    ) {
      found.push(`overflows: ${describe()}`);
    }
    // A link within running text is exempt, as it is in WCAG.
    if (!element.matches("a, button, input, select, textarea, summary") || element.matches(".markdown a"))
      continue;
    const { width, height } = (element.closest("label") ?? element).getBoundingClientRect();
    if (Math.min(width, height) < 43.5) found.push(`${width}x${height}: ${describe()}`);
  }
  return found;
}
