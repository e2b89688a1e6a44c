import type { Token } from "marked";
import { expect, test } from "vitest";
import { GrowingText } from "./markdown-tokens";

const PIECES = [
  "word ",
  "\n",
  "\n\n",
  "\r\n",
  "# ",
  "- ",
  "2",
  ". ",
  "  ",
  "> ",
  "```",
  "**",
  "|a|b|\n",
  "|-|-|\n",
  "---",
  "[x]",
  ": y",
];

const shape = (tokens: Token[]) =>
  tokens.filter(({ type }) => type !== "space").map(({ type, raw }) => [type, raw.trim()]);
const depthOf = (value: unknown): number =>
  typeof value === "object" && value
    ? 1 + Object.values(value).reduce((most: number, it) => Math.max(most, depthOf(it)), 0)
    : 0;

test("a text parsed as it grows has the blocks of the same text parsed at once", () => {
  let seed = 1;
  for (let round = 0; round < 100; round++) {
    const growing = new GrowingText();
    let text = "";
    for (let step = 0; step < 40; step++) {
      seed = (seed * 48271) % 2147483647;
      text += PIECES[seed % PIECES.length];
      expect(shape(growing.parse(text)), JSON.stringify(text)).toEqual(shape(new GrowingText().parse(text)));
    }
  }
});

test("the blocks that are over are not parsed again", () => {
  const growing = new GrowingText();
  const [first] = growing.parse("one\n\ntwo\n\nthree");
  expect(growing.parse("one\n\ntwo\n\nthree four")[0]).toBe(first);
});

test.each([
  ["quotes", `${"> ".repeat(20_000)}core`],
  ["lists", `${"- ".repeat(20_000)}core`],
  ["emphasis", `${"*a **b ".repeat(600)}core${" b** a*".repeat(600)}`],
  ["brackets", `${"[".repeat(40_000)}core${"](x)".repeat(10_000)}`],
])("deeply nested %s stop nesting, and keep their text", (_, text) => {
  const tokens = new GrowingText().parse(text);
  expect(depthOf(tokens)).toBeLessThan(100);
  expect(JSON.stringify(tokens)).toContain("core");
});
