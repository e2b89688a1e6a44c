import { expect, expectConnection, inspect, test } from "./support";

const CHANGE = "RUN: echo hello > hello.txt\nSAY: Added the greeting.";

test("a first run leads from an empty hub to a first task", async ({ app, machine }) => {
  machine.checkout("home/shop", { Makefile: "test:\n\ttrue\n" });
  await expect(app.getByRole("heading", { name: "Add a repository" })).toBeVisible();
  await inspect(app, "first-run");

  const path = app.getByRole("textbox", { name: /Path of a git checkout/ });
  await path.fill("shop");
  await path.press("Enter");
  await expect(app.getByText(/is not a folder on the hub's machine/)).toBeVisible();
  await path.fill("~/shop");
  await path.press("Enter");
  await expect(app.getByText("Every task must pass make test")).toBeVisible();

  await app.getByRole("button", { name: "Write your first task" }).click();
  await app.getByRole("textbox", { name: "Brief" }).fill(`Greet the visitor\n${CHANGE}`);
  await inspect(app, "new-task");
  await app.getByRole("button", { name: "Create task" }).click();
  await expect(app).toHaveURL(/\/repos\/shop\/tasks\/TK0001-greet-the-visitor/);
  await app.goto("/");
  await expect(app.getByRole("article", { name: "Greet the visitor" })).toContainText("Added the greeting.");
});

test("all that waits, in every repository, is answered in place", async ({ app, machine }) => {
  const shop = machine.project("shop");
  const site = machine.project("site", { checks: ["test -e fixed"] });
  shop.arc("do", `Greet the visitor\n${CHANGE}`);
  site.arc("start", site.arc("do", `Fix the footer\n${CHANGE}`, "--auto", "off"));
  await machine.api("/v1/repos/shop/sessions", { text: "APPROVE: echo allowed > proof.txt" });
  await machine.api("/v1/repos/site/sessions", { text: "QUESTION:" });
  const card = (name: string | RegExp) => app.getByRole("article", { name });
  await expect(app.getByRole("article")).toHaveCount(4);
  await expect(card("Greet the visitor")).toContainText("1 file +1");
  await expect(card("Fix the footer")).toContainText("The check test -e fixed failed");
  await inspect(app, "inbox");

  await card(/APPROVE/)
    .getByRole("button", { name: "Allow", exact: true })
    .click();
  await expect.poll(() => shop.git("status", "--short")).toContain("proof.txt");

  await card(/QUESTION/)
    .getByRole("radio", { name: "Blue" })
    .check();
  await card(/QUESTION/)
    .getByRole("button", { name: "Answer" })
    .click();

  await card("Greet the visitor").getByRole("button", { name: "Merge" }).click();
  await expect(app.getByRole("dialog", { name: "Merge into main?" })).toContainText(
    "local branch main of shop",
  );
  await inspect(app, "merge");
  await app.getByRole("dialog").getByRole("button", { name: "Merge" }).click();
  await expect.poll(() => shop.git("ls-tree", "--name-only", "main")).toContain("hello.txt");

  await card("Fix the footer").getByRole("button", { name: "More actions" }).click();
  await app.getByRole("button", { name: "Cancel task" }).click();
  await app
    .getByRole("dialog", { name: "Cancel this task?" })
    .getByRole("button", { name: "Cancel task" })
    .click();
  await expect(app.getByText("Nothing waits for you")).toBeVisible();
  await inspect(app, "inbox-empty");
});

test("a draft survives a reload, and a task sent while the hub is down is made once @phone", async ({
  app,
  machine,
}) => {
  const shop = machine.project("shop");
  const brief = app.getByRole("textbox", { name: "Brief" });
  await app.getByRole("button", { name: "New task" }).click();
  await brief.fill("Half a thought");
  await app.reload();
  await app.getByRole("button", { name: "New task" }).click();
  await expect(brief).toHaveValue("Half a thought");

  await app.getByRole("combobox", { name: "Auto level" }).selectOption("Paused");
  await machine.stopHub("SIGKILL");
  let answers = 0;
  await app.route("**/tasks", async (route) => {
    const response = await route.fetch().catch(() => undefined);
    // The first answer is lost on its way back.
    await (response && answers++ > 0 ? route.fulfill({ response }) : route.abort());
  });
  await app.getByRole("button", { name: "Create task" }).click();
  await machine.startHub();
  await expect(app).toHaveURL(/TK0001/);
  await expectConnection(app, "Live");
  expect([answers > 1, JSON.parse(shop.arc("list", "--json")).length]).toEqual([true, 1]);
});

test("what an agent asks to run is shown as text, hidden characters spelled out @desktop", async ({
  app,
  machine,
}) => {
  machine.project("shop");
  await machine.api("/v1/repos/shop/sessions", { text: "APPROVE: echo <img src=x> \u202etxt.hs" });
  await expect(app.locator("pre")).toHaveText("echo <img src=x> <U+202E>txt.hs");
});
