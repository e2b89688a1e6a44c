// Loads a page in a fresh Chromium with a 4x slower CPU, and prints what that took, as JSON.
// Usage: node load.mjs URL TEXT [SIGN_IN_LINK]

import { gzipSync } from "node:zlib";
import { chromium } from "@playwright/test";

const [url, text, signInLink] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, serviceWorkers: "block" });
if (signInLink) {
  const first = await context.newPage();
  await first.goto(signInLink);
  await first.getByText("Live", { exact: true }).waitFor();
  await first.close();
}

const page = await context.newPage();
const devtools = await context.newCDPSession(page);
await devtools.send("Network.clearBrowserCache");
await devtools.send("Emulation.setCPUThrottlingRate", { rate: 4 });
const scripts = [];
page.on("response", (response) => {
  if (response.ok() && response.request().resourceType() === "script") scripts.push(response.body());
});
// Usable: the text is in the page, that frame is drawn, and the page is free to take a tap.
await page.addInitScript((wanted) => {
  window.usableAt = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!document.body?.textContent.includes(wanted)) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    observer.observe(document, { childList: true, subtree: true });
  });
}, text);
await page.goto(url, { waitUntil: "commit" });
const milliseconds = await page.evaluate(() => window.usableAt);
await page.waitForLoadState("load");
const script_bytes = (await Promise.all(scripts)).reduce((sum, body) => sum + gzipSync(body).length, 0);
console.log(JSON.stringify({ milliseconds, script_bytes }));
await browser.close();
