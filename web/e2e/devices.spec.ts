import type { Browser } from "@playwright/test";
import { expect, expectConnection, inspect, test } from "./support";
import { Machine } from "./support/machine";

const IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 Safari/604.1";

async function phoneAt(browser: Browser, url: string) {
  const phone = await browser.newPage({ userAgent: IPHONE });
  await phone.goto(url);
  return phone;
}

test("a link signs in once, and a spent one says so and takes a pasted one", async ({
  page,
  browser,
  machine,
}) => {
  const link = machine.signInLink();
  const phone = await phoneAt(browser, link);
  await expectConnection(phone, "Live");
  await expect(phone).toHaveURL(`${machine.url}/`);
  expect(await phone.evaluate(() => document.cookie)).toBe("");

  // A browser that is already in has no need of another link, and leaves it unspent.
  const next = machine.signInLink();
  await phone.goto(next);
  await expectConnection(phone, "Live");
  await phone.close();

  await page.goto(link);
  await expect(page.getByRole("alert")).toContainText("already been used");
  await inspect(page, "spent-link");
  await page.getByRole("textbox", { name: "Sign-in link" }).fill(` ${next} `);
  await page.getByRole("button", { name: "Sign in" }).click();
  await expectConnection(page, "Live");
});

test("a device is added from Settings, and is shut out at once when it is revoked", async ({
  app,
  browser,
  machine,
}) => {
  await app.goto("/settings");
  await app.getByRole("button", { name: "Add a device" }).click();
  await expect(app.getByRole("dialog")).toContainText("A phone cannot reach this address");
  await inspect(app, "add-device-loopback");
  const phone = await phoneAt(browser, await app.getByRole("textbox", { name: "Sign-in link" }).inputValue());
  await expectConnection(phone, "Live");
  await expect(app.getByRole("dialog")).toBeHidden();

  const devices = app.getByRole("region", { name: "Devices" }).getByRole("listitem");
  await expect(devices).toHaveText([/This device/, /Safari on iPhone/]);
  await devices.last().scrollIntoViewIfNeeded();
  await inspect(app, "devices");
  await app.getByRole("button", { name: "Sign out Safari on iPhone" }).click();
  await app.getByRole("button", { name: "Sign out", exact: true }).click();
  await expect(phone.getByRole("heading", { name: "Sign in to radian" })).toBeVisible();
  await expect(devices).toHaveCount(1);
  await phone.close();

  await app.getByRole("button", { name: "Sign out this device" }).click();
  await app.getByRole("button", { name: "Sign out", exact: true }).click();
  await expect(app.getByRole("heading", { name: "Sign in to radian" })).toBeVisible();
  expect(await machine.api("/api/devices")).toEqual([]);
});

test("a hub that a phone can reach shows its link as a QR code", async ({ app, machine }) => {
  await machine.stopHub();
  machine.config += '\nhub.url = "https://hub.example.com"';
  await machine.startHub();
  await app.goto("/settings");
  await app.getByRole("button", { name: "Add a device" }).click();
  await expect(app.getByRole("img", { name: "QR code of the link" })).toBeVisible();
  await expect(app.getByRole("textbox", { name: "Sign-in link" })).toHaveValue(
    /^https:\/\/hub\.example\.com\/sign-in#/,
  );
  await inspect(app, "add-device");
});

test("two hubs on one host stay signed in side by side @desktop", async ({ app }) => {
  const other = new Machine();
  try {
    await other.startHub();
    await app.goto(other.signInLink());
    await expectConnection(app, "Live");
    await app.goto("/");
    await expectConnection(app, "Live");
  } finally {
    await other.dispose();
  }
});
