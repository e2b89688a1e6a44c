import { expect, inspect, test } from "./support";

const TASKS = [
  { key: "rows", title: "Query the rows", brief: "Add `reportRows()` to **reports.js**.\n\n- Stream them." },
  { key: "csv", title: "Write CSV", brief: "Quote commas. <img src=x onerror=alert(1)>", after: ["rows"] },
  { key: "pdf", title: "Write PDF", brief: "One table per page.", after: ["rows"] },
  { key: "docs", title: "Document the export", brief: "Add a page.", after: ["csv", "pdf"] },
];

/** An agent that ignores its request, and follows the directives that the test last gave it. */
const AGENT = `while read -r line; do
  case $line in *session/prompt*) line="\${line%%\\"text\\":*}\\"text\\":$(cat "$1")}]}}" ;; esac
  printf '%s\\n' "$line"
done | "$2"`;

test("a request is planned, stopped, asked about, edited and confirmed", async ({ app, machine }) => {
  const willSay = (directives: string) => machine.write("agent/script", JSON.stringify(directives));
  const command = ["sh", "-c", AGENT, "sh", `${machine.root}/agent/script`, machine.fakeAgent];
  machine.config = `agent.default = "fake"
    agents.fake.command = ${JSON.stringify(command)}
    sandbox.readable = ["${machine.root}/agent", "${machine.fakeAgent}"]`;
  willSay("WAIT:");
  await machine.stopHub();
  await machine.startHub();
  const shop = machine.project("shop");
  const dialog = app.getByRole("dialog");

  await app.goto("/repos/shop");
  await app.getByRole("button", { name: "Plan this" }).click();
  await dialog.getByRole("textbox", { name: "Request" }).fill("Export reports\n\nPeople keep asking for it.");
  await inspect(app, "plan-this");
  await dialog.getByRole("button", { name: "Start planning" }).click();
  await expect(app.getByRole("status", { name: "Planning" })).toBeVisible();
  await inspect(app, "planning");
  await app.getByRole("button", { name: "Stop planning" }).click();
  await expect(app.getByText("Planning was stopped.")).toBeVisible();

  willSay('COST: 0.05\nSAY: {"question": "Which formats do you want?"}');
  await app.getByRole("button", { name: "Plan again" }).click();
  await expect(app.getByText("The agent asks: Which formats do you want?")).toBeVisible();
  await inspect(app, "planning-failed");
  await app.goto("/");
  await expect(app.getByRole("article")).toContainText("Which formats do you want?");
  await inspect(app, "planning-inbox");
  await app.getByRole("link", { name: /Export reports/ }).click();
  await app.getByRole("button", { name: "Edit request" }).click();
  await dialog.getByRole("textbox", { name: "Request" }).fill("As CSV and PDF.");
  await dialog.getByRole("button", { name: "Save" }).click();
  await expect(app.getByRole("paragraph").filter({ hasText: "As CSV and PDF." })).toBeVisible();

  willSay(`COST: 0.2\nSAY: ${JSON.stringify({ tasks: TASKS })}`);
  await app.getByRole("button", { name: "Plan again" }).click();
  const task = (name: string) => app.getByRole("group", { name });
  await task("Query the rows").getByText("Query the rows").click();
  await expect(task("Query the rows").getByRole("listitem")).toHaveText("Stream them.");
  await expect(app.getByText("Planning cost at least $0.25.")).toBeVisible();
  await inspect(app, "draft");

  await task("Write CSV").getByText("Write CSV").click();
  await expect(task("Write CSV")).toContainText("<img src=x onerror=alert(1)>");
  await task("Write CSV").getByRole("button", { name: "Edit" }).click();
  await dialog.getByRole("textbox", { name: "Brief" }).fill("Quote commas and line breaks.");
  await app.reload();
  await task("Write CSV").getByText("Write CSV").click();
  await task("Write CSV").getByRole("button", { name: "Edit" }).click();
  await expect(dialog.getByRole("textbox", { name: "Brief" })).toHaveValue("Quote commas and line breaks.");
  await dialog.getByRole("checkbox", { name: "Document the export" }).check();
  await dialog.getByRole("button", { name: "Save" }).click();
  await expect(dialog.getByRole("alert")).toContainText("that makes a cycle");
  await inspect(app, "edit-task");
  await dialog.getByRole("checkbox", { name: "Document the export" }).uncheck();
  await dialog.getByRole("button", { name: "Save" }).click();
  await expect(dialog).toBeHidden();
  await expect(task("Write CSV").getByRole("paragraph")).toHaveText("Quote commas and line breaks.");

  // What another client writes is on the screen before the owner confirms it.
  await machine.api("/api/repos/shop/items/TK0002-write-csv/edit-task", { brief: "Use semicolons." });
  await expect(task("Write CSV").getByRole("paragraph")).toHaveText("Use semicolons.");

  await task("Write PDF").getByText("Write PDF").click();
  await task("Write PDF").getByRole("button", { name: "Drop" }).click();
  await dialog.getByRole("button", { name: "Drop task" }).click();
  await expect(task("Document the export")).toContainText("after TK0002, TK0001");

  willSay("RUN: date +%N >> log");
  await app.getByRole("button", { name: "Confirm and run" }).click();
  await expect(app.getByRole("link", { name: /Review Query the rows/ })).toBeVisible();
  expect(shop.arc("list")).not.toContain("Write PDF");
});
