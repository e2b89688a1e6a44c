// This browser's Web Push subscription.

import { get, post, type Sent } from "../api/http";
import { wantsPush } from "../shell/installed";

/** Why this browser cannot take pushes, and what to do about it. */
export function obstacle(): string | undefined {
  if (!isSecureContext) {
    return "Browsers allow notifications only over HTTPS, and this address is plain HTTP. Put Tailscale or a proxy in front of the hub, run `radian up --url` with its address, and sign in there.";
  }
  if (!("PushManager" in window && "Notification" in window)) {
    // Only Safari has this property, and it is false outside an installed app.
    return (navigator as { standalone?: boolean }).standalone === false
      ? "An iPhone or iPad notifies only for an installed app. Tap Share, then Add to Home Screen. To sign that app in, paste into it a link from Add a device."
      : "This browser cannot take push notifications. A private window never can.";
  }
  if (Notification.permission === "denied") {
    return "Notifications are blocked for this site. Allow them in the settings of the browser or of the installed app, then come back.";
  }
  return undefined;
}

export async function turnOn(): Promise<void> {
  // First, since Safari asks only in direct answer to a tap.
  if ((await Notification.requestPermission()) !== "granted") return;
  await subscribe();
  wantsPush.value = true;
}

export async function turnOff(): Promise<void> {
  wantsPush.value = false;
  await post("/api/push/unsubscribe");
  await (await (await manager()).getSubscription())?.unsubscribe();
}

/** A subscription can lapse at any time, and a new sign-in starts without one. */
export async function renewSubscription(): Promise<void> {
  if (!obstacle() && Notification.permission === "granted") await subscribe();
}

async function subscribe(): Promise<void> {
  const [pushManager, hub] = await Promise.all([manager(), get("/api/push")]);
  const key = Uint8Array.from(atob(hub.public_key.replaceAll("-", "+").replaceAll("_", "/")), (character) =>
    character.charCodeAt(0),
  );
  const held = await pushManager.getSubscription();
  const heldKey = new Uint8Array(held?.options.applicationServerKey ?? []);
  if (held?.endpoint === hub.endpoint && heldKey.join() === key.join()) return;
  await held?.unsubscribe();
  const made = await pushManager
    .subscribe({ userVisibleOnly: true, applicationServerKey: key })
    .catch((error) => {
      throw new Error(`This browser could not subscribe with its push service: ${error.message}`);
    });
  await post("/api/push/subscribe", {}, made.toJSON() as Sent<"/api/push/subscribe">);
}

async function manager(): Promise<PushManager> {
  if (await navigator.serviceWorker.getRegistration())
    return (await navigator.serviceWorker.ready).pushManager;
  throw new Error(
    "This browser did not start the app's service worker. It may not trust the hub's certificate.",
  );
}
