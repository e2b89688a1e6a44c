// A program's output as a terminal would leave it, in the page's own colours.

import type { Token } from "./highlight";

const ESCAPE =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
  /\x1b(?:\[([0-?]*)[ -/]*([@-~]|$)|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)|[\0-\x08\x0b\x0c\x0e-\x1f\x7f]/g;
/** Black to cyan. White is the text's own colour. */
const COLOURS = [
  "muted",
  "ansi-red",
  "ansi-green",
  "ansi-yellow",
  "syntax-title",
  "syntax-keyword",
  "syntax-type",
];

export function readAnsi(output: string): Token[] {
  const tokens: Token[] = [];
  let [colour, isBold, at] = ["", false, 0];
  const add = (text: string): void => {
    const [last, style] = [tokens.at(-1), `${colour}${isBold ? " ansi-bold" : ""}`.trim() || undefined];
    if (last && last.style === style) last.text += text;
    else if (text) tokens.push({ text, style });
  };
  const text = output.split("\n").map(lastDrawn).join("\n");
  for (const found of text.matchAll(ESCAPE)) {
    add(text.slice(at, found.index));
    at = found.index + found[0].length;
    const codes = found[2] === "m" ? (found[1] ?? "").split(";").map(Number) : [];
    for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
      if (code === 0 || code === 1 || code === 22) isBold = code === 1;
      if (code === 0 || code === 38 || code === 39) colour = "";
      if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) colour = COLOURS[code % 10] ?? "";
      // A colour of the program's own choosing might not be legible.
      if (code === 38 || code === 48) codes.splice(0, codes[0] === 2 ? 4 : 2);
    }
  }
  add(text.slice(at));
  return tokens;
}

/** A progress bar returns to the start of its line, and writes over it. */
function lastDrawn(line: string): string {
  return line.split("\r").findLast((part) => part.replace(ESCAPE, "")) ?? line.replaceAll("\r", "");
}
