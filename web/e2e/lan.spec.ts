import { expect, expectConnection, inspect, test } from "./support";

// A name that is not loopback's makes the page an insecure context, as it is on a home network.
test.use({
  launchOptions: ({ launchOptions }, use) =>
    use({ ...launchOptions, args: ["--host-resolver-rules=MAP laptop.test 127.0.0.1"] }),
});

test("a phone gets in over plain HTTP, and is told why it gets no pushes @phone", async ({
  page,
  machine,
}) => {
  const origin = `http://laptop.test:${machine.port}`;
  await page.goto(machine.radian(["hub", "pair", "--web", "--url", origin]).split("\n")[0]);
  await expectConnection(page, "Live");
  await page.getByRole("link", { name: "Settings" }).click();
  await expect(page.getByRole("region", { name: "Notifications" })).toContainText("only over HTTPS");
  await page.getByRole("button", { name: "Add a device" }).click();
  await expect(page.getByRole("textbox", { name: "Sign-in link" })).toHaveValue(new RegExp(`^${origin}/`));
  await expect(page.getByRole("img", { name: "QR code of the link" })).toBeVisible();
  await inspect(page, "add-device-lan");
});
