import type { Page } from "@playwright/test";
import { expect } from ".";
import type { Machine } from "./machine";

/** Starts a session of the repository `shop`, and opens it. */
export async function openSession(page: Page, machine: Machine, text: string) {
  const { session } = await machine.api("/v1/repos/shop/sessions", { text });
  await page.goto(`/repos/shop/sessions/${session}`);
  return session as string;
}

export const conversation = (page: Page) => page.getByRole("log", { name: "Conversation" });
export const composer = (page: Page) => page.getByRole("textbox", { name: "Message", exact: true });
export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

export function expectState(page: Page, state: "Ready" | "Working" | "Waiting for you" | "Ended") {
  return expect(page.getByRole("status", { name: "Session" })).toHaveText(state);
}

/** Returns once the hub has taken it. */
export async function send(page: Page, text: string, how: "Send" | "Queue" | "Steer" = "Send") {
  await composer(page).fill(text);
  await button(page, how).click();
  await expect(page.locator(".composer textarea")).toHaveValue("");
}
