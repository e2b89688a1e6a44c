import { expect, inspect, test } from "./support";

test("a plan is drafted, drawn, run and steered from the board", async ({ app, machine, isMobile }) => {
  machine.project("shop");
  await app.getByRole("link", { name: "Board" }).click();
  await expect(app).toHaveURL("/repos/shop");
  await app.getByRole("button", { name: "New task" }).click();
  await app.getByRole("textbox", { name: "Brief" }).fill("Export reports\n\nAs **CSV** and PDF.");
  await app.getByRole("button", { name: "Draft a plan" }).click();

  const tasks: [string, string[]][] = [
    ["Query the rows", []],
    ["Write CSV", ["Query the rows"]],
    ["Document it", ["Query the rows", "Write CSV"]],
  ];
  for (const [title, after] of tasks) {
    await app.getByRole("button", { name: "Add task" }).click();
    const dialog = app.getByRole("dialog");
    await dialog.getByRole("textbox", { name: "Brief" }).fill(`${title}\nRUN: date +%N >> log`);
    for (const first of after) await dialog.getByRole("checkbox", { name: first }).check();
    if (after.length === 2) await inspect(app, "add-task");
    await dialog.getByRole("button", { name: "Add task" }).click();
    await expect(dialog).toBeHidden();
  }
  const graph = app.getByRole("region", { name: "Dependencies" });
  await expect(graph.getByRole("link")).toHaveCount(3);
  await app.getByRole("combobox", { name: "Priority" }).selectOption("P1");
  await app.getByRole("button", { name: "Confirm and run" }).click();
  await expect(graph.getByRole("link", { name: /Review Query the rows/ })).toBeVisible();
  await inspect(app, "plan");

  await app.getByRole("link", { name: "Back" }).click();
  if (isMobile) await app.getByRole("tab", { name: "To do 2" }).click();
  const toDo = app.getByRole("region", { name: "To do" }).getByRole("link");
  await expect(toDo.first()).toContainText("Waiting for TK0001 to be merged");
  await expect(toDo.first()).toContainText("P1");
  await inspect(app, "board");
  await app.getByRole("searchbox").fill("docu");
  await expect(toDo).toHaveText([/Document it/]);
  await app.getByRole("searchbox").fill("");

  await app.getByRole("combobox", { name: "Show" }).selectOption("Plans");
  await inspect(app, "plans");
  await app.getByRole("link", { name: /Export reports/ }).click();
  await app.getByRole("combobox", { name: "Auto level" }).selectOption("Run and merge");
  await expect(graph.getByRole("link", { name: /Merged/ })).toHaveCount(3);
});

test("a long column draws only what is near, and catches up after a gap @desktop", async ({
  app,
  machine,
}) => {
  const shop = machine.project("shop");
  const { id: plan } = await machine.api("/api/repos/shop/plans", { request: "Many" });
  for (let number = 1; number <= 90; number++) {
    await machine.api(`/api/repos/shop/items/${plan}/tasks`, { brief: `Part ${number}` });
  }
  await app.goto("/repos/shop");
  const toDo = app.getByRole("region", { name: "To do" });
  await expect(toDo.getByRole("heading", { name: "To do 90" })).toBeVisible();
  await expect(toDo.getByRole("link")).toHaveCount(20);
  await toDo.getByRole("link").last().focus();
  await app.keyboard.press("End");
  await expect(toDo.getByRole("link")).toHaveCount(40);

  await machine.stopHub();
  shop.arc("cancel", "TK0001-part-1");
  await machine.startHub();
  await expect(toDo.getByRole("heading", { name: "To do 89" })).toBeVisible();
  await expect(app.getByRole("region", { name: "Done" }).getByRole("link")).toHaveText([/Part 1.*Cancelled/]);
});

test("search finds a task by its brief, in any repository", async ({ app, machine }) => {
  machine.project("shop").arc("do", "Tidy up\nThe marmalade is in the wrong aisle.", "--auto", "off");
  await app.getByRole("link", { name: "Search" }).click();
  await app.getByRole("searchbox").fill("marmal");
  const hit = app.getByRole("link", { name: /marmalade/ });
  await expect(hit).toHaveText(["Tidy up The marmalade is in the wrong aisle.shop · TK0001-tidy-up"]);
  await expect(hit).toHaveAttribute("href", "/repos/shop/tasks/TK0001-tidy-up");
  await inspect(app, "search");
});
