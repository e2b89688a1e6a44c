import { expect, test } from "vitest";
import { visible } from "../../ui/visible";
import { type Line, parsePatch, sideBySide } from "./patch";
import { piecesOf } from "./pieces";
import { treeRows } from "./tree";

const HEADER = "diff --git a/f b/f\nindex 1..2 100644\n--- a/f\n+++ b/f\n";
const linesOf = (body: string): Line[] => parsePatch(HEADER + body).hunks.flatMap(({ lines }) => lines);

test("lines are numbered on their sides, whatever they look like", () => {
  const patch = parsePatch(
    `${HEADER}@@ -3,3 +3,3 @@ fn a\n same\n--- a/f\n+++ b/f\n\n@@ -20 +20 @@\n-@@ -1 +1 @@\n+new file mode\n\\ No newline\n`,
  );
  expect(patch.status).toBe("modified");
  expect(patch.hunks.map(({ heading, skipped }) => [heading, skipped])).toEqual([
    ["fn a", 2],
    ["", 14],
  ]);
  const lines = patch.hunks.flatMap(({ lines }) => lines);
  expect(lines.map((line) => [line.old, line.new, line.text, line.isUnended])).toEqual([
    [3, 3, "same", undefined],
    [4, undefined, "-- a/f", undefined],
    [undefined, 4, "++ b/f", undefined],
    [5, 5, "", undefined],
    [20, undefined, "@@ -1 +1 @@", undefined],
    [undefined, 20, "new file mode", true],
  ]);
});

test("the header says what became of the file", () => {
  const [gone, made] = [
    "diff --git a/f b/f\ndeleted file mode 100644\n",
    "diff --git a/f b/f\nnew file mode 120000\n",
  ];
  expect(parsePatch(`${gone}Binary files a/f and /dev/null differ\n`)).toMatchObject({
    status: "deleted",
    isBinary: true,
  });
  expect(parsePatch(made)).toMatchObject({ status: "added", hunks: [] });
  expect(parsePatch(`${gone}@@ -1 +0,0 @@\n-a\n${made}@@ -0,0 +1 @@\n+b\n`).status).toBe("modified");
  expect(parsePatch("diff --git a/f b/f\nold mode 100644\nnew mode 100755\n").newMode).toBe("100755");
});

test("any hunk keeps each side whole and in order, side by side and in pieces", () => {
  let seed = 7;
  const pick = (from: string[]): string => {
    seed = (seed * 48271) % 2147483647;
    return from[seed % from.length] ?? "";
  };
  const text = (): string =>
    Array.from({ length: 5 }, () => pick(["a", "bc", " ", "\t", "(", "😀", "\r", ""])).join("");
  const inPairs = (lines: readonly string[]) =>
    lines.map((line) => (line.match(/.{1,2}/gsu) ?? []).map((text) => ({ text })));
  for (let round = 0; round < 200; round++) {
    const lines = linesOf(
      `@@ -1 +1 @@\n${Array.from({ length: 12 }, () => `${pick([" ", "+", "-"])}${text()}\n`).join("")}`,
    );
    for (const side of ["old", "new"] as const) {
      const numbers = sideBySide(lines).flatMap((pair) => pair[side]?.[side] ?? []);
      expect(numbers).toEqual(lines.flatMap((line) => line[side] ?? []));
    }
    const redrawn = lines.map((line) => piecesOf(line, inPairs).reduce((all, { text }) => all + text, ""));
    expect(redrawn).toEqual(lines.map(({ text }) => text));
  }
});

test("changed words are marked, unless the whole line is another", () => {
  const marks = (body: string): string[][] =>
    linesOf(`@@ -1 +1 @@\n${body}`).map((line) =>
      piecesOf(line, (lines) => lines.map((text) => [{ text }])).flatMap(({ text, isChanged }) =>
        isChanged ? text : [],
      ),
    );
  expect(marks("-let total = sum(items);\n+let total = sum(lines, tax);\n")).toEqual([
    ["items"],
    ["lines, tax"],
  ]);
  expect(marks("-same\r\n+same\n")).toEqual([["\r"], []]);
  expect(marks("-return early;\n+while (true) {}\n")).toEqual([[], []]);
});

test("a folder that holds only a folder shares its row", () => {
  const files = ["a/b/c/one", "a/b/two", "a/b.txt", "x/y/z"].map((path) => ({ path, added: 0, removed: 0 }));
  const names = (folded: string[]) =>
    treeRows(files, new Set(folded)).map(({ depth, name }) => `${depth} ${name}`);
  expect(names([])).toEqual(["0 a", "1 b", "2 c", "3 one", "2 two", "1 b.txt", "0 x/y", "1 z"]);
  expect(names(["a/"])).toEqual(["0 a", "0 x/y", "1 z"]);
});

test("what would hide or reorder text is spelled out", () => {
  expect(visible("a\u202egnp.exe\n\x1b\té👩‍💻")).toBe("a<U+202E>gnp.exe\\n<U+001B>\té👩‍💻");
});
