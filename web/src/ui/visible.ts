/** Controls, and marks that reorder or hide text. Tabs, and the joiners of emoji and of scripts, are fine. */
const INVISIBLE = /(?!\t|(?<=\P{ASCII})[\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const NAMES: Record<string, string> = { "\n": "\\n", "\r": "\\r" };

/** Spells out what would otherwise make a name or a line look like another. */
export function visible(text: string): string {
  const code = (mark: string): string =>
    (mark.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(INVISIBLE, (mark) => NAMES[mark] ?? `<U+${code(mark)}>`);
}

/** The same, for text whose line breaks are its own. */
export function visibleLines(text: string): string {
  return text.split("\n").map(visible).join("\n");
}
