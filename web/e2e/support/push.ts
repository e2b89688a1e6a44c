// Stands in for the one part of Web Push that cannot run here: the browser maker's service.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Page } from "@playwright/test";

/** Pages that load from now on subscribe with it, and what it decrypts goes to their service worker. */
export async function startPushService(page: Page) {
  const fixture = resolve(import.meta.dirname, "../../../tests/fixtures/push-service");
  const service = spawn(process.execPath, [fixture], { env: {}, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(service.stdout);
  const [subscription] = await once(lines, "line");
  await page.addInitScript(subscribeWith, JSON.parse(subscription));

  // In a page of its own, so that pushes arrive with the app closed.
  const devtools = await page.context().newCDPSession(await page.context().newPage());
  const registered = new Promise<{ registrationId: string; scopeURL: string }>((found) => {
    devtools.on(
      "ServiceWorker.workerRegistrationUpdated",
      ({ registrations: [first] }) => first && found(first),
    );
  });
  await devtools.send("ServiceWorker.enable");
  const { registrationId, scopeURL } = await registered;
  lines.on("line", (line) => {
    const data = JSON.stringify(JSON.parse(line).message);
    void devtools.send("ServiceWorker.deliverPushMessage", { origin: scopeURL, registrationId, data });
  });
  await page.bringToFront();
  return { stop: () => service.stdin.end() };
}

function subscribeWith(subscription: { endpoint: string }) {
  const held = () => {
    const key = localStorage.getItem("subscribed-with");
    const options = { applicationServerKey: key && Uint8Array.from(JSON.parse(key)).buffer };
    const unsubscribe = async () => localStorage.removeItem("subscribed-with");
    return key && { ...subscription, options, unsubscribe, toJSON: () => subscription };
  };
  Object.assign(PushManager.prototype, {
    getSubscription: async () => held(),
    async subscribe({ applicationServerKey }: { applicationServerKey: Uint8Array }) {
      localStorage.setItem("subscribed-with", JSON.stringify([...applicationServerKey]));
      return held();
    },
  });
}
