// The service worker. It shares no code with the page, so that it is built as one classic script.

import { openItem, showPush } from "./notifications";
import { answerFromShell, keepShell } from "./shell";

declare const self: ServiceWorkerGlobalScope;

// Nothing here depends on the app's version, so a new worker may take over open pages at once.
self.addEventListener("install", (event) => event.waitUntil(self.skipWaiting()));
self.addEventListener("activate", (event) =>
  event.waitUntil(Promise.allSettled([self.clients.claim(), fetch("/index.html").then(keepShell)])),
);
self.addEventListener("fetch", answerFromShell);
self.addEventListener("push", (event) => event.waitUntil(showPush(event.data?.json())));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openItem(event.notification.data));
});
