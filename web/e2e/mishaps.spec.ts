// What happens in daily use, though nobody means it to.

import { expect, expectConnection, inspect, test } from "./support";
import { button } from "./support/session";

const CHANGE = "RUN: date +%N > hello.txt";

test("a double tap on Merge only asks, and a tap while the hub is frozen lands once", async ({
  app,
  machine,
  isMobile,
}) => {
  const shop = machine.project("shop");
  shop.arc("do", `Greet\n${CHANGE}`);
  await app.goto("/repos/shop/tasks/TK0001");
  const merge = button(app, "Merge");
  if (isMobile) {
    const { x, y } = await merge.evaluate((it) => it.getBoundingClientRect().toJSON());
    // With their own times, which a slow machine cannot stretch.
    const devtools = await app.context().newCDPSession(app);
    const start = Date.now() / 1000;
    for (const [step, type] of (["touchStart", "touchEnd", "touchStart", "touchEnd"] as const).entries()) {
      const touchPoints = type === "touchStart" ? [{ x: x + 20, y: y + 20 }] : [];
      await devtools.send("Input.dispatchTouchEvent", { type, touchPoints, timestamp: start + step * 0.05 });
    }
  } else await merge.dblclick();
  const dialog = app.getByRole("dialog", { name: "Merge into main?" });
  const confirm = dialog.getByRole("button", { name: "Merge" });
  await expect(confirm).not.toHaveAttribute("aria-busy", "true");
  expect(shop.arc("list")).toContain("awaiting_human");

  const thaw = machine.freezeHub();
  await confirm.click();
  await app.evaluate(() => dispatchEvent(new Event("online")));
  await expect(dialog).toContainText("The hub is out of reach");
  thaw();
  await expect(app.getByRole("status", { name: "Phase" })).toHaveText("Merged");
  expect(shop.git("rev-list", "--count", "main")).toBe("2");
});

test("the inbox is worked through by keyboard, and the focus is never lost @desktop", async ({
  app,
  machine,
}) => {
  const shop = machine.project("shop");
  for (const name of ["First", "Second"]) shop.arc("do", `${name}\nRUN: touch ${name}`);
  const card = (name: string) => app.getByRole("article", { name });
  await expect(button(app, "Merge")).toHaveCount(2);
  await card("First").getByRole("button", { name: "Merge" }).press("Enter");
  await app.getByRole("dialog").press("Escape");
  await expect(card("First").getByRole("button", { name: "Merge" })).toBeFocused();

  for (const heir of [card("Second").getByRole("link"), app.getByRole("heading", { name: "Inbox" })]) {
    await button(app, "Merge").first().press("Enter");
    await app.getByRole("dialog").getByRole("button", { name: "Merge" }).press("Enter");
    await expect(heir).toBeFocused();
  }
});

test("a screen that cannot be downloaded waits for the hub, or says so @phone", async ({ app, machine }) => {
  await machine.stopHub("SIGKILL");
  await expectConnection(app, "Reconnecting");
  await app.getByRole("link", { name: "Settings" }).click();
  await expect(app.getByRole("heading", { name: "Loading" })).toBeVisible();
  await machine.startHub();
  await expect(app.getByRole("region", { name: "Agents" })).toBeVisible();

  await app.route("**/assets/activity-*.js", (route) => route.abort());
  await app.getByRole("link", { name: "Activity" }).click();
  await expect(app.getByText("It could not be downloaded.")).toBeVisible();
  await inspect(app, "broken");
  await app.unrouteAll();
  await button(app, "Reload").click();
  await expect(app.getByRole("region", { name: "Trends" })).toBeVisible();
});

test("a board follows its repository as that is broken, mended and removed @desktop", async ({
  app,
  machine,
}) => {
  machine.project("shop").arc("do", "Later", "--auto", "off");
  await app.setViewportSize({ width: 900, height: 700 });
  await app.goto("/repos/shop");
  const card = app.getByRole("link", { name: /Later/ });
  await expect(card).toBeVisible();
  await expect(app.getByRole("tab", { name: "Done 0" })).toBeInViewport();
  const path = "shop/.radian/arc/config.toml";
  const config = machine.read(path);
  machine.write(path, "[gate");
  await expect(app.getByRole("alert")).toContainText("config.toml");
  machine.write(path, config);
  await expect(card).toBeVisible();
  machine.radian(["hub", "remove", "shop"]);
  await expect(app.getByRole("heading", { name: "There is no repository “shop”" })).toBeVisible();
});

test("an address that names nothing says so, and Back stays in the app @phone", async ({ app, machine }) => {
  machine.project("shop");
  await app.goto("/repos/shop/sessions/gone");
  await expect(app.getByRole("alert")).toContainText("gone");

  const tab = await app.context().newPage();
  await tab.goto("/repos/shop/tasks/TK0009");
  await expect(tab.getByText("shop has no task TK0009.")).toBeVisible();
  for (let round = 0; round < 2; round++) {
    await tab.getByRole("link", { name: "Back" }).click();
    await expect(tab).toHaveURL("/repos/shop");
    await tab.goBack();
  }
  await tab.goto("/repos/%E0");
  await expect(tab.getByRole("heading", { name: "This screen cannot be shown" })).toBeVisible();
  await tab.getByRole("link", { name: "Inbox" }).click();
  await expect(tab.getByRole("heading", { level: 1 })).toHaveText("Inbox");
});

test("a plan that changes while its confirmation is on the way does not run @desktop", async ({
  app,
  machine,
}) => {
  const shop = machine.project("shop");
  const { id: plan } = await machine.api("/api/repos/shop/plans", { request: "Export" });
  const { id: task } = await machine.api(`/api/repos/shop/items/${plan}/tasks`, { brief: "Write CSV" });
  await app.route("**/run", async (route) => {
    await machine.api(`/api/repos/shop/items/${task}/edit-task`, { brief: "Delete the reports" });
    await route.continue();
  });
  await button(app, "Confirm and run").click();
  await expect(app.getByText("has changed since you looked")).toBeVisible();
  expect(JSON.parse(shop.arc("show", plan, "--json")).status).toBe("draft");
});
