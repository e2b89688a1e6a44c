import { expect, expectConnection, inspect, test } from "./support";

test("a stranger is told how to sign in", async ({ page }) => {
  await page.goto("/");
  await expect(page.getByText("radian hub pair --web")).toBeVisible();
  await inspect(page, "sign-in");
});

test("the page shows that the hub is gone, and is live again once it is back", async ({ app, machine }) => {
  await machine.stopHub("SIGKILL");
  await expectConnection(app, "Reconnecting");
  await inspect(app, "reconnecting");
  await machine.startHub();
  await expectConnection(app, "Live");
});
