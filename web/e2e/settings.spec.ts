import { expect, inspect, test } from "./support";

test("settings list the repositories and agents, remove one, and keep a theme", async ({ app, machine }) => {
  machine.project("shop", { checks: ["npm test"] });
  await app.getByRole("link", { name: "Settings" }).click();
  await expect(app.getByRole("region", { name: "Repositories" })).toContainText(
    "Lands on main after npm test",
  );
  await expect(app.getByRole("listitem").filter({ hasText: "fake" })).toContainText("DefaultReady");
  await inspect(app, "settings");

  await app.getByRole("button", { name: "Remove shop" }).click();
  await app.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
  await expect(app.getByRole("button", { name: "Remove shop" })).toBeHidden();
  expect(machine.radian(["hub", "list", "--json"])).toBe("[]");

  await app.getByRole("combobox", { name: "Theme" }).selectOption("Dark");
  await app.reload();
  await expect(app.locator("body")).toHaveCSS("background-color", "rgb(19, 20, 22)");
});
