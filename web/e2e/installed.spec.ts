import type { Page, Worker } from "@playwright/test";
import { expect, expectConnection, inspect, test } from "./support";
import { startPushService } from "./support/push";

test.use({ serviceWorkers: "allow" });

async function workerOf(app: Page): Promise<Worker> {
  await expect
    .poll(() => app.evaluate(async () => Boolean(await caches.match("/index.html", { ignoreVary: true }))))
    .toBe(true);
  return app.context().serviceWorkers()[0];
}

function shown(worker: Worker) {
  return worker.evaluate(async () =>
    (await registration.getNotifications()).map(({ title, body }) => `${title}: ${body}`),
  );
}

test("a push reaches the service worker, and a tap opens its item", async ({ app, machine }) => {
  await app.context().grantPermissions(["notifications"]);
  const [shop, worker, service] = [machine.project("shop"), await workerOf(app), await startPushService(app)];
  await app.goto("/settings");
  await app.getByRole("button", { name: "Turn on" }).scrollIntoViewIfNeeded();
  await inspect(app, "notifications-off");
  await app.getByRole("button", { name: "Turn on" }).click();
  await app.getByRole("button", { name: "Send a test" }).click();
  await expect(app.getByText("Sent.")).toBeVisible();
  await inspect(app, "notifications-on");
  await expect.poll(() => shown(worker)).toEqual(["Notifications work: "]);

  await app.goto("about:blank");
  shop.arc("do", "Greet the visitor\nRUN: echo hello > hello.txt\nSAY: Done.");
  await expect.poll(() => shown(worker)).toContain("A task is ready for review: shop · TK0001");

  await app.goto("/settings");
  await expectConnection(app, "Live");
  await worker.evaluate(async () => {
    const [notification] = await registration.getNotifications({ tag: "shop:/repos/shop/tasks/TK0001" });
    dispatchEvent(new NotificationEvent("notificationclick", { notification }));
  });
  await expect(app).toHaveURL(/\/repos\/shop\/tasks\/TK0001/);
  await expect(app.getByRole("heading", { level: 1 })).toHaveText("Greet the visitor");

  // A new sign-in of the same browser takes the subscription up again.
  machine.radian(["hub", "token", "rotate"]);
  await app.goto(machine.signInLink());
  await expect.poll(() => machine.read("home/.radian/hub/devices.json")).toContain("p256dh");
  await app.goto("/settings");
  await app.getByRole("button", { name: "Turn off" }).click();
  await expect(app.getByText("Off for this device")).toBeVisible();
  service.stop();
});

test("Settings says why a browser cannot take pushes @phone", async ({ app }) => {
  const cases: [() => unknown, RegExp][] = [
    [() => Object.defineProperty(Notification, "permission", { value: "denied" }), /blocked for this site/],
    [() => Reflect.deleteProperty(window, "PushManager"), /cannot take push/],
    [() => Object.assign(navigator, { standalone: false }), /Add to Home Screen/],
  ];
  const section = app.getByRole("region", { name: "Notifications" });
  for (const [pretend, advice] of cases) {
    await app.addInitScript(pretend);
    await app.goto("/settings");
    await expect(section).toHaveText(advice);
  }
  await section.scrollIntoViewIfNeeded();
  await inspect(app, "notifications-impossible");
});

test("the app can be installed, opens without its hub, and never stays outdated @desktop", async ({
  app,
  machine,
}) => {
  const worker = await workerOf(app);
  const { installabilityErrors } = await (await app.context().newCDPSession(app)).send(
    "Page.getInstallabilityErrors",
  );
  expect(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito")).toEqual([]);

  // Makes the copy that of an earlier version, whose script had another name.
  await worker.evaluate(async () => {
    const cache = await caches.open("shell");
    const page = await cache.match("/index.html", { ignoreVary: true });
    const html = await page.text();
    const [, script] = /type="module".*? src="(.+?)"/.exec(html);
    await cache.put(
      "/assets/earlier.js",
      new Response(`import "${script}"`, { headers: { "content-type": "text/javascript" } }),
    );
    await cache.put(
      "/index.html",
      new Response(html.replace(script, "/assets/earlier.js"), { headers: { "content-type": "text/html" } }),
    );
  });
  const script = app.locator("script[type=module]");
  await machine.stopHub();
  await app.reload();
  await expectConnection(app, "Reconnecting");
  await expect(script).toHaveAttribute("src", "/assets/earlier.js");

  await machine.startHub();
  await expect(script).toHaveAttribute("src", /assets\/index-/);
  await expectConnection(app, "Live");
  const kept = () =>
    worker.evaluate(async () =>
      (await (await caches.open("shell")).keys()).map(({ url }) => new URL(url).pathname),
    );
  await expect
    .poll(async () => (await kept()).filter((path) => !/^\/assets\/(?!earlier)/.test(path)).sort())
    .toEqual(["/icon.svg", "/index.html"]);
});
