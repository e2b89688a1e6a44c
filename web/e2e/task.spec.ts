import type { Page } from "@playwright/test";
import { expect, expectConnection, inspect, test } from "./support";
import { BRIEF, FILES } from "./support/shop";

const tab = (app: Page, name: string | RegExp) => app.getByRole("tab", { name });
const expectPhase = (app: Page, phase: string) =>
  expect(app.getByRole("status", { name: "Phase" })).toHaveText(phase);

async function startComment(app: Page, code: string) {
  await app.locator(".diff-code", { hasText: code }).last().click();
  await app.getByRole("button", { name: /Comment on line/ }).click();
  return app.getByRole("textbox", { name: /Comment on line/ });
}

test("a task goes from its brief through a line comment and a rework to the target", async ({
  app,
  machine,
}) => {
  const shop = machine.project("shop", { files: FILES, checks: ["test -f src/discount.ts"] });
  await app.getByRole("link", { name: "Board" }).click();
  await app.getByRole("button", { name: "New task" }).click();
  await app.getByRole("textbox", { name: "Brief" }).fill(BRIEF);
  await app.getByRole("button", { name: "Create task" }).click();
  await expectPhase(app, "Review");
  await tab(app, /Agent|Conversation/).click();
  await expect(app.getByText("Carts now take a discount")).toBeVisible();
  await inspect(app, "task-conversation");

  await tab(app, "Changes 4").click();
  await expect(app.getByRole("button", { name: /pricing.md renamed from docs\/prices.md/ })).toBeVisible();
  await expect(app.locator(".added mark", { hasText: /^discounted$/ })).toBeVisible();
  await expect(app.locator(".diff-line .syntax-keyword").first()).toHaveText("import");
  await inspect(app, "task-changes");
  const editor = await startComment(app, "return discounted(sum");
  await editor.fill(
    "Round to whole cents.\nRUN: sed -i 's/return \\(cents.*\\);/return Math.round(\\1);/' src/discount.ts",
  );
  await inspect(app, "task-comment");
  await app.getByRole("button", { name: "Done" }).click();
  await app.goto("/");
  await expect(app.getByRole("article").getByRole("button", { name: "Send 1 comment" })).toBeVisible();
  await app.goBack();
  await app.getByRole("button", { name: "Send 1 comment" }).click();
  await app.getByRole("dialog").getByRole("button", { name: "Send back" }).click();

  await expect(async () => {
    await app.getByRole("region", { name: "Diff" }).press("End");
    await expect(app.getByText("return Math.round(cents")).toBeVisible({ timeout: 500 });
  }).toPass();
  await expectPhase(app, "Review");
  const { id, body, head_sha } = JSON.parse(shop.arc("show", "TK0001-add-discount-codes-to-the", "--json"));
  expect(body).toContain(
    "`src/cart.ts`, line 13:\n\n    return discounted(sum, cart.code) + shipping(cart.country);\n\nRound to",
  );
  await expect(app.getByTitle("The task's commit")).toHaveText(head_sha.slice(0, 7));
  await app.getByRole("button", { name: "Merge" }).click();
  await app.getByRole("dialog", { name: "Merge into main?" }).getByRole("button", { name: "Merge" }).click();
  await expectPhase(app, "Merged");
  expect(shop.git("rev-parse", "main")).toBe(head_sha);
  expect(shop.git("show", "main:src/discount.ts")).toContain("Math.round");

  await app.goto(`/repos/shop/tasks/${id}`);
  await expect(app.getByRole("region", { name: "Rework for attempt 2" })).toContainText(
    "Round to whole cents.",
  );
  await expect(app.getByRole("region", { name: "Usage" })).toContainText("$0.84");
  await inspect(app, "task-merged");
  await tab(app, "Changes 4").click();
  await expect(app.getByText("return discounted(sum")).toBeVisible();
});

test("a check is followed as it runs, and its failure stays with its attempt @phone", async ({
  app,
  machine,
}) => {
  const output = String.raw`seq 100000; printf '\033[32m ok \033[0m adds shipping\n'; until [ -e "$(cat gate)" ]; do sleep 0.1; done; printf '\033[1;31mFAIL\033[0m <b>rounds</b> to whole cents\n'; exit 3`;
  machine.config += `\nsandbox.writable = ["${machine.root}/shared"]`;
  machine.write("shared/.keep", "");
  await machine.stopHub();
  await machine.startHub();
  const files = { ...FILES, gate: `${machine.root}/shared/go`, "test.sh": output };
  const shop = machine.project("shop", {
    files,
    checks: ["true", "sh test.sh", "echo never"],
    config: "limits.max_auto_rework = 0",
  });
  shop.arc("do", BRIEF);
  await app.goto("/repos/shop/tasks/TK0001?tab=checks");
  const log = app.getByRole("region", { name: "Output of sh test.sh" });
  await expect(log.getByText("adds shipping")).toBeVisible();
  await expect(app.getByRole("button", { name: "waiting echo never" })).toBeDisabled();
  await inspect(app, "task-checking");

  machine.write("shared/go", "");
  await expectPhase(app, "Needs rework");
  await app.goto("/repos/shop/tasks/TK0001");
  await expect(app.getByRole("button", { name: /failed sh test.sh exit 3/ })).toBeVisible();
  await expect(log.locator(".ansi-red")).toBeInViewport();
  await expect(log).toContainText(/^Only the end.*FAIL <b>rounds<\/b> to whole cents$/s);
  await inspect(app, "task-failed-check");

  machine.write("shop/.radian/arc/config.toml", '[gate.profiles.default]\ncommands = ["echo fine"]\n');
  await app.getByRole("button", { name: "Recheck" }).click();
  await expect(app.getByRole("button", { name: /passed echo fine/ })).toBeVisible();
  await app.getByRole("combobox", { name: "Attempt" }).selectOption("Attempt 1: failed a check");
  await expect(log).toContainText("FAIL");
});

test("a comment made by keyboard survives a reload, a restart and a new commit, which is not merged unseen @desktop", async ({
  app,
  machine,
}) => {
  const shop = machine.project("shop", { files: FILES });
  const id = shop.arc("do", BRIEF);
  await app.goto("/repos/shop/tasks/TK0001?tab=changes");
  await expectPhase(app, "Review");
  await expect(app.getByText("import { discounted }")).toBeVisible();
  await app.getByRole("region", { name: "Diff" }).focus();
  for (const key of ["j", "ArrowDown", "Enter"]) await app.keyboard.press(key, { delay: 50 });
  await expect(app.getByRole("textbox", { name: "Comment on line 2" })).toBeFocused();
  await app.keyboard.type("Half a thou");

  await machine.stopHub("SIGKILL");
  await expectConnection(app, "Reconnecting");
  await machine.startHub();
  await expectConnection(app, "Live");
  await app.keyboard.type("ght");
  await app.reload();
  await expect(app.getByRole("region", { name: "Diff" }).getByText("Half a thought")).toBeVisible();

  const before = shop.git("rev-parse", "--short=7", `work/${id}`);
  await app.getByRole("button", { name: "Merge" }).click();
  shop.arc("rework", id, "--note", "RUN: echo more > more.txt");
  await expect(tab(app, "Changes 5")).toBeVisible();
  await expectPhase(app, "Review");
  await app.getByRole("dialog").getByRole("button", { name: "Merge" }).click();
  await expect(app.getByRole("dialog").getByRole("alert")).toBeVisible();
  expect(shop.git("rev-list", "--count", "main")).toBe("1");
  await app.keyboard.press("Escape");
  await app.getByRole("button", { name: "Read", exact: true }).click();
  await expect(app.getByRole("dialog")).toContainText("Half a thought");
  await inspect(app, "task-earlier-comments");
  await app.keyboard.press("Escape");
  await app.getByRole("button", { name: "Send 1 comment" }).click();
  await expect(app.getByRole("dialog")).toContainText(`line 2 as of the earlier commit ${before}`);
});

test("odd names and contents are shown as text, while the agent still works @phone", async ({
  app,
  machine,
}) => {
  const script = String.raw`
    echo '<script>alert(1)</script>' > '<img src=x onerror=alert(1)>.html'
    printf 'a \342\200\256 b\r\n' > "$(printf 'a\342\200\256gnp.exe')"
    echo quoted > "b #1 100% \"it's\"?.txt"
    printf 'no end' > "$(printf 'c\nd')"
    head -c 9 /dev/zero > e.bin
    rm README.md
    head -c 100000 /dev/zero | tr '\0' x > x.js
    seq 1000000 > z.txt`;
  machine
    .project("shop", { files: { script } })
    .arc("do", "<h1>Odd</h1> ![](http://127.0.0.1:1/x)\nRUN: sh script\nSAY: Made.\nWAIT:");
  await app.goto("/repos/shop/tasks/TK0001?tab=conversation");
  await expect(app.getByText("Made.", { exact: true })).toBeVisible();
  await tab(app, "Changes").click();
  await expect(app.getByText("<script>alert(1)</script>")).toBeVisible();
  await expect(app.getByRole("button", { name: /README.md deleted/ })).toBeVisible();
  await inspect(app, "task-odd-files");

  const shown = [
    ["a<U+202E>gnp.exe", "a <U+202E> b"],
    [`b #1 100% "it's"?.txt`, "quoted"],
    ["c\\nd", "no newline at the end"],
    ["e.bin", "A binary file."],
    ["x.js", "Show more of 100,000 characters"],
    ["z.txt", "12"],
  ];
  for (const [name, text] of shown) {
    await app.getByRole("button", { name: "8 files" }).click();
    if (name === "e.bin") await inspect(app, "task-file-picker");
    await app.getByRole("dialog").getByRole("button", { name }).click();
    await expect(app.locator(".diff-row").getByText(text, { exact: true }).first()).toBeAttached();
  }
  await app.getByRole("region", { name: "Diff" }).press("End");
  await expect(app.getByText("The rest of this file's diff is too long to show.")).toBeVisible();
});

test("5,000 files and 10,000 lines take a bounded page and few requests @desktop", async ({
  app,
  machine,
}) => {
  const script = `mkdir many; for n in $(seq 1000 5998); do echo "let n = $n;" > many/$n.ts; done
    seq -f 'export const aNameThatIsLongEnoughToFillHalfAMegabyte = %g;' 10000 > zz.ts`;
  machine.project("shop", { files: { script } }).arc("do", "Many\nRUN: sh script");
  await app.goto("/repos/shop/tasks/TK0001?tab=overview");
  await expectPhase(app, "Review");
  let requests = 0;
  app.on("request", (request) => request.url().includes("/changes/file") && requests++);
  await tab(app, "Changes 5000").click();
  await expect(app.getByText("let n = 1000;")).toBeVisible();
  const diff = app.getByRole("region", { name: "Diff" });
  await diff.press("End");
  await expect(app.getByText("let n = 5998;")).toBeVisible();

  await app.getByRole("searchbox", { name: "Filter files" }).fill("3456");
  await app
    .getByRole("navigation", { name: "Changed files" })
    .getByRole("button", { name: "3456.ts" })
    .click();
  await expect(app.getByText("let n = 3456;")).toBeInViewport();
  await app.getByRole("searchbox", { name: "Filter files" }).fill("");
  await inspect(app, "task-many-files");
  await diff.press("End");
  await diff.getByRole("button", { name: /zz.ts large/ }).click();
  await expect(app.getByText("Megabyte = 1;")).toBeAttached();
  await diff.press("End");
  await expect(app.getByText("Megabyte = 10000;")).toBeInViewport();
  expect(await app.locator("*").count()).toBeLessThan(2000);
  expect(requests).toBeLessThan(120);
});

test("a review's findings are on the diff, and a merge can be read, restored and reverted", async ({
  app,
  machine,
}) => {
  const findings = [
    {
      severity: "minor",
      file: "src/cart.ts",
      line: 13,
      summary: "The total can be a fraction of a cent.",
      trigger: "10% off 995 cents.",
    },
    { severity: "minor", file: "README.md", summary: "Discount codes are not documented." },
  ];
  const report = {
    summary: "The discount works, but is not rounded.",
    findings,
    verified: ["Shipping is not discounted"],
  };
  const config = `limits.max_cost_usd = 2\nworkspace.keep_secs = 0\ngate.reviewers.default.prompt_file = "review.md"`;
  const files = { ...FILES, "review.md": `COST: 0.08\nJSON: ${JSON.stringify(report)}\n` };
  const shop = machine.project("shop", { files, config, checks: ["test -f src/cart.ts"] });
  const stages = `stages = [{ stage = "commands" }, { stage = "review" }, { stage = "human" }]`;
  machine.write("shop/.radian/arc/config.toml", `${machine.read("shop/.radian/arc/config.toml")}${stages}\n`);
  const id = shop.arc("do", BRIEF);
  await app.goto(`/repos/shop/tasks/${id}?tab=checks`);
  await expectPhase(app, "Review");
  const review = app.getByRole("region", { name: "Review" });
  await expect(review).toContainText("Discount codes are not documented.");
  await inspect(app, "task-review");
  await review.getByRole("button", { name: "Show" }).click();
  const finding = app.locator(".diff-row:has-text('return discounted(sum') + .diff-row");
  await expect(finding).toContainText("The total can be a fraction of a cent.");
  await expect(finding).toBeInViewport();
  await inspect(app, "task-finding");

  shop.arc("merge", id);
  await tab(app, "Overview").click();
  const receipt = app.getByRole("region", { name: "Receipt" });
  await expect(receipt).toContainText(`${shop.git("rev-parse", "--short=7", "main")} on main`);
  await expect(app.getByRole("list", { name: "Budgets" })).toContainText("$0.50 of $2.00");
  await inspect(app, "task-receipt");
  const workspace = app.getByRole("region", { name: "Workspace" });
  await expect(async () => {
    await app.reload();
    await expect(workspace).toContainText("Saved in git", { timeout: 2000 });
  }).toPass();
  await workspace.getByRole("button", { name: "Restore to a folder" }).click();
  const folder = await workspace.locator("pre").innerText();
  expect(machine.run("cat", [`${folder}/src/discount.ts`])).toContain("PERCENT_OFF");
  await inspect(app, "task-restored");

  await receipt.getByRole("button", { name: "Revert" }).click();
  await app.getByRole("dialog", { name: "Revert on main?" }).getByRole("button", { name: "Revert" }).click();
  await expect(app.getByRole("region", { name: "Reverts" })).toContainText("Add discount codes");
  expect(shop.git("diff", "--stat", shop.git("rev-list", "--max-parents=0", "main"), "main")).toBe("");
});
