// What keeps an app going that stays installed, or open, for months.

import { effect, untracked } from "@preact/signals";
import { get, writesAnswered } from "../api/http";
import { connection } from "../api/link";
import { stored } from "../stored";

/** Whether the owner turned notifications on in this browser. */
export const wantsPush = stored("push", false);

export function keepCurrent(): void {
  // There is none on a plain-HTTP LAN address.
  if ("serviceWorker" in navigator) {
    navigator.serviceWorker.register("/service-worker.js").catch(console.warn);
    navigator.serviceWorker.onmessage = (event: MessageEvent<{ open: string }>) => goTo(event.data.open);
  }
  effect(() => {
    if (connection.value === "live") untracked(() => refresh().catch(console.warn));
    if (connection.value === "outdated") reloadIfOutdated().catch(console.warn);
  });
  // After an upgrade of the hub, the files of a screen that this page has not loaded yet are gone.
  addEventListener("vite:preloadError", () => reloadIfOutdated().catch(console.warn));
}

async function refresh(): Promise<void> {
  await reloadIfOutdated();
  // Renews the cookie.
  await get("/auth/me");
  if (wantsPush.value) await (await import("../state/push")).renewSubscription();
}

async function reloadIfOutdated(): Promise<void> {
  const current = await fetch("/index.html");
  const ownScript = document.querySelector("script[type=module]")?.getAttribute("src") ?? "";
  if (current.ok && !(await current.text()).includes(ownScript)) await reloadOnceSent();
}

/** What was tapped while the hub was away goes out first. */
export async function reloadOnceSent(): Promise<void> {
  await writesAnswered();
  location.reload();
}

function goTo(path: string): void {
  if (path !== location.pathname) history.pushState(null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
}
