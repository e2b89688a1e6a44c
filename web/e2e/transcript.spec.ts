import type { Page } from "@playwright/test";
import { expect, inspect, test } from "./support";
import { Journal } from "./support/journal";
import { button, conversation, expectState, send } from "./support/session";

const REPLY = `The total was rounded **per line**, so three items at €0.335 lost a cent. It now rounds once:

\`\`\`ts
export function total(lines: Line[]): number {
  // Round once, at the end.
  return round(lines.reduce((sum, line) => sum + line.price * line.count, 0));
}
\`\`\`

| Basket | Before | After |
|---|--:|--:|
| Three stamps | 1.02 | 1.01 |

1. \`total\` is the only caller of \`round\`.
2. Invoices that were sent [stay as they are](https://example.com/invoices).`;

test.beforeEach(({ machine }) => {
  machine.project("shop");
});

test("each kind of entry is drawn, and a tool call opens to its output or its edit", async ({
  app,
  machine,
}) => {
  const path = `${machine.root}/shop/src/basket/total.ts`;
  const steps = (...states: string[]) => ({
    steps: ["Find where it rounds", "Round once", "Run the tests"].map((content, place) => ({
      content,
      status: states[place] ?? "pending",
    })),
  });
  const old = "function total(lines) {\n  return sum(lines.map(round));\n}\n";
  const edit = {
    path,
    old,
    new: "function total(lines) {\n  // Round once.\n  return round(sum(lines));\n}\n",
  };
  const journal = new Journal(machine, "shop", "rounding")
    .user("The basket total is a cent off. Find out why, and fix it.")
    .assistant(
      "I will look at how the total is worked out.",
      "**Finding the cause**\n\nA cent smells of rounding.",
    )
    .add("PlanUpdated", steps("in_progress"))
    .call("grep", { pattern: "round\\(", path: "src" }, "src/basket/total.ts:2")
    .call("read", { path }, old)
    .call(
      "subagent",
      { prompt: "List the callers of round." },
      "Only `total` calls it.",
      false,
      "Find the callers",
    )
    .call("patch", edit)
    .call(
      "shell",
      { command: "npm test -- basket" },
      "\x1b[31mFAIL\x1b[0m basket.test.ts\n  expected 1.02, got 1.01",
      true,
    )
    .add("PlanUpdated", steps("completed", "completed", "in_progress"))
    .assistant(REPLY)
    .add("TurnStarted", { turn_id: 2 })
    .user("Update the test too.")
    .add("TurnFailed", { turn_id: 2, message: "the agent failed: the model is overloaded" });
  await app.goto(journal.save());
  await expect(app.getByRole("alert")).toHaveText("The agent failed: the model is overloaded");
  await expect(conversation(app).locator(".syntax-keyword").first()).toHaveText("export");
  await expect(app.getByRole("button", { name: /^Plan/, expanded: true })).toHaveText("Plan 2 of 3 done");
  await inspect(app, "transcript-reply");

  await app.getByRole("button", { name: "Run npm test -- basket Failed" }).click();
  await expect(app.getByText("FAIL basket.test.ts")).toBeVisible();
  await button(app, "Edit src/basket/total.ts +2 −1").click();
  await expect(app.locator(".edit-lines .added")).toHaveText([/Round once/, /round\(sum/]);
  await button(app, "Subagent Find the callers").click();
  await expect(app.getByText("A cent smells of rounding.")).toBeHidden();
  await app.getByRole("button", { name: /^Thought/ }).click();
  await expect(app.getByText("A cent smells of rounding.")).toBeVisible();
  await inspect(app, "transcript-calls");
});

test("what an agent writes stays text, however it is nested and however long @phone", async ({
  app,
  machine,
}) => {
  const html = `<img src="${machine.url}/pixel" onerror="throw 1"><script>throw 2</script>`;
  const journal = new Journal(machine, "shop", "markup")
    .user(html)
    .assistant(`${"x".repeat(300_000)} the end`)
    .assistant(`${"> - ".repeat(5000)}deep`)
    .assistant(html)
    .assistant(`[tap](javascript:throw(3)) ![chart](${machine.url}/pixel) &lt;b&gt; &copy; \`&amp;\``)
    .call("write", { path: html, content: html });
  const asked: string[] = [];
  app.on("request", (request) => request.url().endsWith("/pixel") && asked.push(request.url()));
  await app.goto(`${journal.save()}?at=0`);
  await expect(app.getByRole("heading", { level: 1 })).toContainText("<img src=");
  const replies = conversation(app).locator(".markdown");
  await expect(replies.first()).toContainText("the end");
  await button(app, "Jump to latest").click();
  await app.getByRole("button", { name: /^Write/ }).click();

  await expect(replies.nth(1)).toContainText("deep");
  await expect(replies.nth(2)).toHaveText(html);
  await expect(replies.nth(3)).toHaveText("tap [image: chart] <b> © &amp;");
  await expect(conversation(app).getByRole("link")).toHaveText(["[image: chart]"]);
  await expect(conversation(app).locator("img, script, .markdown b")).toHaveCount(0);
  await inspect(app, "transcript-markup");
  expect(asked).toEqual([]);
});

test("100,000 entries scroll without a jump in a bounded page, and open at a search hit @phone", async ({
  app,
  machine,
}) => {
  const journal = new Journal(machine, "shop", "long");
  for (let index = 0; index < 100_000; index += 2) {
    journal.user(`Message ${index}`).assistant(`Message ${index + 1}${"\n\nAnd more.".repeat(index % 3)}`);
  }
  const path = journal.save();
  const message = (index: number) => conversation(app).getByText(new RegExp(`^Message ${index}$`));
  await app.goto(path);
  await expect(message(99_999)).toBeInViewport();

  const up = await scrollPast(app, -400);
  expect(up.worstJump).toBeLessThan(2);
  expect(up.mostRows).toBeLessThan(200);
  await button(app, "Jump to latest").click();
  await expect(message(99_999)).toBeInViewport();

  await app.goto(`${path}?at=50000`);
  await expect(message(50_000)).toBeInViewport();
  const down = await scrollPast(app, 400);
  expect(down.worstJump).toBeLessThan(2);
  expect(down.mostRows).toBeLessThan(200);
});

test("new text is followed only while the reader is at the end @desktop", async ({ app, machine }) => {
  const journal = new Journal(machine, "shop", "long");
  for (let index = 0; index < 40; index++) journal.user(`Message ${index}`);
  await app.goto(journal.save());
  await send(app, `COUNT: 2000\n${"\n".repeat(5)}SAY: Counted.`);
  await expectState(app, "Ready");
  await expect(conversation(app)).toContainText("2000 Counted.");
  await expect.poll(() => distanceToEnd(app)).toBeLessThan(2);

  await conversation(app).press("PageUp");
  await expect(button(app, "Jump to latest")).toBeVisible();
  await machine.api("/v1/repos/shop/sessions/long/prompt", { text: "SAY: Later." });
  const later = conversation(app).getByText("Later.", { exact: true });
  await expect(later).toBeAttached();
  await expect(later).not.toBeInViewport();
  await button(app, "Jump to latest").click();
  await expect(later).toBeInViewport();
});

function distanceToEnd(page: Page) {
  return conversation(page).evaluate((log) => log.scrollHeight - log.clientHeight - log.scrollTop);
}

/** Scrolls a step a frame past that many blocks, and sees how far a row in sight ever moves by itself. */
function scrollPast(page: Page, blocks: number) {
  return conversation(page).evaluate(async (log, blocks) => {
    const rows = () => [...log.querySelectorAll<HTMLElement>("[data-index]")];
    const inSight = () => rows().find((row) => row.getBoundingClientRect().top > 100) as HTMLElement;
    const start = Number(inSight().dataset.index);
    let [worstJump, mostRows] = [0, 0];
    while (Math.abs(Number(inSight().dataset.index) - start) < Math.abs(blocks)) {
      log.scrollTop += Math.sign(blocks) * 400;
      const row = inSight();
      const { top } = row.getBoundingClientRect();
      await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
      worstJump = Math.max(worstJump, Math.abs(row.getBoundingClientRect().top - top));
      mostRows = Math.max(mostRows, rows().length);
    }
    return { worstJump, mostRows };
  }, blocks);
}
