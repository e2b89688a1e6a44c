import { expect, inspect, test } from "./support";

test("the morning shows what merged and what it cost, until that is marked as seen", async ({
  app,
  machine,
}) => {
  const shop = machine.project("shop");
  for (const name of ["Cart", "Checkout"]) {
    shop.arc("do", `${name}\nCOST: 0.75\nRUN: touch ${name}`, "--auto", "merge");
  }
  await app.getByRole("link", { name: "Activity" }).click();
  const news = app.getByRole("region", { name: "Since you last looked" });
  await expect(news.getByRole("link")).toHaveText([/Merged/, /Merged/]);
  await expect(app.getByRole("figure", { name: "Tasks" })).toContainText("Tasks2 merged0 failed");
  await expect(app.getByRole("figure", { name: "Cost" })).toContainText("Cost$1.50");
  await inspect(app, "activity");

  await app.getByRole("link", { name: "Inbox" }).click();
  await app.getByRole("link", { name: "Since you last looked: 2 merged, $1.50" }).click();
  await app.getByRole("button", { name: "Mark as seen" }).click();
  await expect(news.getByRole("link")).toHaveCount(0);
  expect(JSON.parse(shop.arc("activity", "--json")).merged.count).toBe(0);
});

test("the daily cap is shown once it is reached, and can be reset @phone", async ({ app, machine }) => {
  await machine.stopHub();
  machine.config += "\nbudget.daily_cost_usd = 1";
  await machine.startHub();
  const shop = machine.project("shop");
  const task = shop.arc("do", "Costly\nRUN: touch file\nCOST: 1.25");
  await app.goto("/activity");
  await expect(app.getByText(/The daily cap is reached/)).toBeVisible();
  await inspect(app, "daily-cap");
  shop.arc("cancel", task);
  await app.getByRole("button", { name: "Reset" }).click();
  await expect(app.getByText(/The daily cap is reached/)).toBeHidden();
});

test("a task that is over its budget goes on once that is raised @desktop", async ({ app, machine }) => {
  const shop = machine.project("shop", { config: "limits.max_cost_usd = 1" });
  shop.arc("do", "Costly\nCOST: 1.25\nWAIT:");
  await app.goto("/repos/shop/tasks/TK0001");
  const phase = app.getByRole("status", { name: "Phase" });
  await expect(phase).toHaveText("Over budget");
  await expect(app.getByText(/cost budget is used up/)).toHaveCount(1);
  await app.getByRole("button", { name: "Change the budget" }).click();
  const cost = app.getByRole("textbox", { name: "Cost, in dollars" });
  await expect(cost).toHaveValue("1");
  await cost.fill("plenty");
  await cost.press("Enter");
  await expect(app.getByRole("region", { name: "Budget" }).getByRole("alert")).toContainText(
    "plenty is not a cost limit",
  );
  await inspect(app, "budget");
  await cost.fill("$20");
  await cost.press("Enter");
  await expect(app.getByRole("list", { name: "Budgets" })).toContainText("of $20.00");
  await expect(phase).not.toHaveText("Over budget");
});
