import type { WebSocketRoute } from "@playwright/test";
import { expect, expectConnection, inspect, test } from "./support";
import { Journal } from "./support/journal";
import { button, composer, conversation, expectState, openSession, send } from "./support/session";

test.beforeEach(({ machine }) => {
  machine.project("shop");
});

test("a session goes through an approval across a hub's restart, ends, and resumes", async ({
  app,
  machine,
  isMobile,
}) => {
  await app.getByRole("link", { name: "Sessions" }).click();
  await button(app, "Start a session").click();
  await composer(app).fill(
    "SAY: I will add a greeting.\nCOST: 0.25\nAPPROVE: echo hello > greeting.txt\nSAY: It is there.",
  );
  await inspect(app, "session-new");
  await button(app, "Start session").click();
  await expectState(app, "Waiting for you");
  await expect(composer(app)).toBeHidden();
  await expect(app.getByText("Working")).toBeHidden();
  await inspect(app, "session-approval");

  await machine.stopHub("SIGKILL");
  await expectConnection(app, "Reconnecting");
  await machine.startHub();
  await expectConnection(app, "Live");
  await button(app, "Allow").click();
  await expectState(app, "Ready");
  await expect(conversation(app).locator(".markdown")).toHaveText(["I will add a greeting.", "It is there."]);

  if (isMobile) await app.getByRole("tab", { name: "Changes 1" }).click();
  await expect(app.getByRole("region", { name: "Changes" }).getByText("hello")).toBeVisible();
  await inspect(app, "session-changes");
  if (isMobile) await app.getByRole("tab", { name: "Conversation" }).click();

  await button(app, "Session details").click();
  await app.getByLabel("Model").selectOption("fake · large");
  await expect(app.getByRole("dialog")).toContainText("$0.25");
  await expect(app.locator(".composer")).toContainText("fake · large");
  await inspect(app, "session-details");
  await button(app, "End session").click();
  await expectState(app, "Ended");
  await expect(app.getByRole("dialog")).toBeHidden();

  await composer(app).fill("MODEL:");
  await expect(button(app, "Send")).toBeEnabled();
  await app.reload();
  await button(app, "Send").click();
  await expect(conversation(app).locator(".markdown").last()).toHaveText("large");
  await expectState(app, "Ready");
});

test("a question is answered in place, and an approval answered in one tab clears in another @phone", async ({
  app,
  machine,
}) => {
  await openSession(app, machine, "QUESTION:\nAPPROVE: touch no\nSAY: Over.");
  await app.getByRole("radio", { name: "Blue" }).check();
  await inspect(app, "session-question");
  await button(app, "Answer").click();
  await expect(app.getByRole("region", { name: "Approval" })).toBeVisible();
  await expect(conversation(app).locator(".markdown")).toHaveText([/Blue/, "Blue"]);

  const other = await app.context().newPage();
  await other.goto(app.url());
  await button(other, "Deny").click();
  await other.close();
  await expect(composer(app)).toBeVisible();
  await expect(button(app, "Run touch no Denied")).toBeVisible();
});

test("the approval of an edit shows the lines that change, not the whole file @desktop", async ({
  app,
  machine,
}) => {
  const oldText = Array.from({ length: 200 }, (_, place) => `line ${place}`).join("\n");
  const content = [
    { type: "diff", path: "list.txt", oldText, newText: oldText.replace("line 100", "middle") },
  ];
  const params = {
    sessionId: "s1",
    toolCall: { toolCallId: "edit", kind: "edit", content },
    options: [{ optionId: "once", name: "Once", kind: "allow_once" }],
  };
  const request = { jsonrpc: "2.0", id: 0, method: "session/request_permission", params };
  machine.write("shop/request.json", `${JSON.stringify(request)}\n`);
  await openSession(app, machine, "CAT: request.json\nWAIT:");
  await expect(app.getByRole("region", { name: "Approval" }).locator("pre")).toHaveText(
    "list.txt line 97 line 98 line 99 - line 100 + middle line 101 line 102 line 103",
  );
  await expect(button(app, "Edit list.txt +1 −1 Waiting")).toBeVisible();
  await inspect(app, "session-edit");
});

test("messages are queued, edited, reordered and steered, and follow a stop in that order @phone", async ({
  app,
  machine,
}) => {
  await openSession(app, machine, "WAIT:");
  await expectState(app, "Working");
  for (const word of ["one", "two", "three"]) await send(app, `SAY: ${word}`, "Queue");
  const queued = app.getByRole("list", { name: "Queued messages" }).getByRole("listitem");
  await queued.nth(2).getByRole("button", { name: "Move up" }).click();
  await expect(queued).toHaveText([/one/, /three/, /two/]);
  await queued.nth(2).getByRole("button", { name: "Remove" }).click();
  await button(app, "Edit: SAY: one").click();
  await app.getByRole("dialog").getByRole("textbox").fill("SAY: first");
  await button(app, "Save").click();
  await expect(queued).toHaveText([/first/, /three/]);

  await composer(app).fill("SAY: urgent");
  await inspect(app, "session-queue");
  await button(app, "Steer").click();
  await expect(queued).toHaveText([/urgent/, /first/, /three/]);
  await button(app, "Stop").click();
  await expect(conversation(app).locator(".markdown")).toHaveText(["urgent", "first", "three"]);
  await expect(queued).toHaveCount(0);
});

test("files are attached by picker, drop and paste, and a photo over the limits is scaled down @phone", async ({
  app,
  machine,
}) => {
  await openSession(app, machine, "SAY: Show me.");
  const picker = app.waitForEvent("filechooser");
  await button(app, "Attach files").click();
  await (await picker).setFiles([
    { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("\ufeffkeep the café open", "utf16le") },
    { name: "app.bin", mimeType: "application/octet-stream", buffer: Buffer.from([0, 1, 200]) },
  ]);
  await expect(app.getByRole("alert")).toHaveText("app.bin is neither an image nor UTF-8 text.");
  await composer(app).evaluate(async (field) => {
    const carrying = (file: File) => {
      const transfer = new DataTransfer();
      transfer.items.add(file);
      return transfer;
    };
    const canvas = new OffscreenCanvas(10_000, 200);
    canvas.getContext("2d")?.fillRect(0, 0, 5000, 100);
    const photo = new File([await canvas.convertToBlob()], "panorama.png", { type: "image/png" });
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData: carrying(photo) }));
    field.dispatchEvent(
      new DragEvent("drop", { bubbles: true, dataTransfer: carrying(new File(["x"], "x.log")) }),
    );
  });
  await button(app, "Remove x.log").click();
  await expect(button(app, "Remove panorama.png")).toBeVisible();
  await inspect(app, "session-attachments");

  await send(app, "PROMPT:");
  await expect(conversation(app).locator(".user-message").last()).toContainText(/8000×160.*notes\.txt/);
  await expect(conversation(app).locator(".markdown").last()).toContainText("keep the café open");
  await expect(app.getByRole("list", { name: "Attachments" })).toBeHidden();
});

test("with the link dropped five times, 1 to 1000 show once each and in order @phone", async ({
  app,
  machine,
}) => {
  // Each of the first five links dies as text arrives, and that text is lost with it.
  const links: WebSocketRoute[] = [];
  await app.routeWebSocket("/ws/web", (link) => {
    const [hub, isDoomed] = [link.connectToServer(), links.push(link) <= 5];
    let appends = 0;
    hub.onMessage((message) => {
      if (message.includes('"op":"append"')) appends++;
      if (!isDoomed || appends < 3) link.send(message);
      else if (appends === 3) void link.close().then(() => hub.close());
    });
  });
  await openSession(app, machine, "SAY: Counting.");
  let loads = 0;
  app.on("load", () => loads++);
  await send(app, "COUNT: 1000 0.002");

  const numbers = Array.from({ length: 1000 }, (_, place) => place + 1).join(" ");
  await expect(conversation(app).locator(".markdown")).toHaveText(["Counting.", numbers]);
  expect([links.length, loads]).toEqual([6, 0]);
  await expect(button(app, "Jump to latest")).toBeHidden();
});

test("a change that kills every link that carries it is read as a page instead @desktop", async ({
  app,
  machine,
}) => {
  await app.routeWebSocket("/ws/web", (link) => {
    link
      .connectToServer()
      .onMessage((message) => (message.length > 100_000 ? link.close() : link.send(message)));
  });
  await openSession(app, machine, "SAY: Go on.");
  await expectState(app, "Ready");
  await send(app, "RUN: seq 50000\nSAY: Listed.");
  await expect(conversation(app).locator(".markdown")).toHaveText(["Go on.", "Listed."]);
  await button(app, "Run seq 50000").click();
  await expect(conversation(app).locator("pre").last()).toHaveText(/^49985\s.*50000$/s);
  await expectConnection(app, "Live");
});

test("a prompt whose reply is dropped reaches the agent once @desktop", async ({ app, machine }) => {
  const session = await openSession(app, machine, "SAY: Go on.");
  await expectState(app, "Ready");
  let tries = 0;
  await app.route("**/prompt", async (route) => {
    const response = await route.fetch();
    await (++tries === 1 ? route.abort() : route.fulfill({ response }));
  });
  await composer(app).fill("SAY: once");
  await composer(app).press("Enter");
  await expect(composer(app)).toHaveValue("");
  await expect(conversation(app).locator(".markdown")).toHaveText(["Go on.", "once"]);
  expect(tries).toBe(2);
  expect(machine.read(`home/.radian/sessions/${session}.jsonl`).match(/InboxEnqueued/g)).toHaveLength(2);
});

test("the list has the open sessions first, follows them, and brings more on scrolling @desktop", async ({
  app,
  machine,
}) => {
  machine.project("site");
  const { session } = await machine.api("/v1/repos/shop/sessions", {
    text: "Deploy the checkout\nPERMIT: deploy",
  });
  for (let number = 1; number <= 70; number++)
    new Journal(machine, "site", `s${number}`).user(`Fix page ${number}`).save();
  await app.getByRole("link", { name: "Sessions" }).click();
  const [open, earlier] = ["Open", "Earlier"].map((name) =>
    app.getByRole("region", { name }).getByRole("link"),
  );
  await expect(open).toHaveText([/Deploy the checkout.*Waiting for you/]);
  await expect(earlier).toHaveCount(49);
  await inspect(app, "sessions");

  await machine.api(`/v1/repos/shop/sessions/${session}/close`, {});
  await expect(open).toHaveCount(0);
  await button(app, "Show more").focus();
  await expect(earlier).toHaveCount(71);
  await app.getByRole("combobox").selectOption("shop");
  await expect(earlier).toHaveText([/Deploy the checkout/]);
});
