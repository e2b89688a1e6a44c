// Syntax highlighting as tokens, never HTML. The library and each language load when they are first needed.

import { signal } from "@preact/signals";
import type { Emitter, HLJSApi, LanguageFn } from "highlight.js";
import "./highlight.css";

/** Some grammars take quadratic time, so a longer line, or text, stays plain. */
const MAX_LINE_CHARS = 1000;
const MAX_TEXT_CHARS = 60_000;

export interface Token {
  text: string;
  /** The class that colours it. */
  style?: string;
}

/** Gives the tokens of each line. */
export type Highlighter = (lines: readonly string[]) => Token[][];

/** Each language's other names, file extensions and whole file names, then its grammar. */
const LANGUAGES: Record<string, [string, () => Promise<{ default: LanguageFn }>]> = {
  bash: ["sh zsh shell env", () => import("highlight.js/lib/languages/bash")],
  cpp: ["c h cc cxx hpp hh c++ cu", () => import("highlight.js/lib/languages/cpp")],
  csharp: ["cs c#", () => import("highlight.js/lib/languages/csharp")],
  dart: ["", () => import("highlight.js/lib/languages/dart")],
  diff: ["patch", () => import("highlight.js/lib/languages/diff")],
  dockerfile: ["docker containerfile", () => import("highlight.js/lib/languages/dockerfile")],
  elixir: ["ex exs", () => import("highlight.js/lib/languages/elixir")],
  go: ["golang", () => import("highlight.js/lib/languages/go")],
  haskell: ["hs", () => import("highlight.js/lib/languages/haskell")],
  ini: ["toml cfg cargo.lock", () => import("highlight.js/lib/languages/ini")],
  java: ["", () => import("highlight.js/lib/languages/java")],
  json: ["jsonc jsonl", () => import("highlight.js/lib/languages/json")],
  kotlin: ["kt kts", () => import("highlight.js/lib/languages/kotlin")],
  lua: ["", () => import("highlight.js/lib/languages/lua")],
  makefile: ["mk make", () => import("highlight.js/lib/languages/makefile")],
  markdown: ["md mdx", () => import("highlight.js/lib/languages/markdown")],
  nix: ["", () => import("highlight.js/lib/languages/nix")],
  php: ["", () => import("highlight.js/lib/languages/php")],
  protobuf: ["proto", () => import("highlight.js/lib/languages/protobuf")],
  python: ["py pyi", () => import("highlight.js/lib/languages/python")],
  ruby: ["rb rake gemfile rakefile", () => import("highlight.js/lib/languages/ruby")],
  rust: ["rs", () => import("highlight.js/lib/languages/rust")],
  scala: ["sbt", () => import("highlight.js/lib/languages/scala")],
  scss: ["css less", () => import("highlight.js/lib/languages/scss")],
  sql: ["", () => import("highlight.js/lib/languages/sql")],
  swift: ["", () => import("highlight.js/lib/languages/swift")],
  typescript: [
    "ts tsx mts cts javascript js jsx mjs cjs",
    () => import("highlight.js/lib/languages/typescript"),
  ],
  xml: ["html htm svg vue svelte plist", () => import("highlight.js/lib/languages/xml")],
  yaml: ["yml", () => import("highlight.js/lib/languages/yaml")],
};

/** The library's scopes, by the colour that they get. */
const STYLES = byWord({
  "syntax-keyword": "keyword doctag template-tag selector-tag name deletion",
  "syntax-string": "string regexp char link code addition",
  "syntax-constant": "number literal symbol bullet attr attribute variable template-variable",
  "syntax-title": "title section selector-class selector-id selector-pseudo",
  "syntax-type": "type built_in title.class meta",
  "syntax-comment": "comment quote",
  "": "subst",
});

const NAMES = byWord(
  Object.fromEntries(Object.entries(LANGUAGES).map(([name, [others]]) => [name, `${name} ${others}`.trim()])),
);

const asked = new Set<string>();
const ready = signal<ReadonlyMap<string, Highlighter>>(new Map());

export const plain: Highlighter = (lines) => lines.map((text) => [{ text }]);

/**
 * For a file's path, or the name of a language. It is `plain` until the language has loaded, and a component
 * that asked is drawn again then.
 */
export function highlighterFor(pathOrName: string): Highlighter {
  const file = pathOrName.slice(pathOrName.lastIndexOf("/") + 1).toLowerCase();
  const name = NAMES.get(file) ?? NAMES.get(file.slice(file.lastIndexOf(".") + 1));
  if (!name) return plain;
  if (!asked.has(name)) {
    asked.add(name);
    load(name).catch(() => asked.delete(name));
  }
  return ready.value.get(name) ?? plain;
}

async function load(name: string): Promise<void> {
  const [core, grammar] = await Promise.all([import("highlight.js/lib/core"), LANGUAGES[name]?.[1]()]);
  if (!grammar) return;
  core.default.configure({ __emitter: TokenList });
  core.default.registerLanguage(name, grammar.default);
  ready.value = new Map(ready.peek()).set(name, (lines) => highlight(core.default, name, lines));
}

function highlight(library: HLJSApi, language: string, lines: readonly string[]): Token[][] {
  const text = lines.map((line) => (line.length > MAX_LINE_CHARS ? "" : line)).join("\n");
  if (text.length > MAX_TEXT_CHARS) return plain(lines);
  const found: Token[][] = [[]];
  const { tokens } = library.highlight(text, { language, ignoreIllegals: true })._emitter as TokenList;
  for (const { text, style } of tokens) {
    for (const [place, part] of text.split("\n").entries()) {
      if (place > 0) found.push([]);
      if (part) found.at(-1)?.push({ text: part, style });
    }
  }
  // Colour is never worth a changed or a missing character.
  return lines.map((line, place) => {
    const own = found[place] ?? [];
    return own.map((token) => token.text).join("") === line ? own : [{ text: line }];
  });
}

/** Takes the place of the library's HTML writer. */
class TokenList implements Emitter {
  readonly tokens: Token[] = [];
  private readonly styles: (string | undefined)[] = [];

  startScope(scope: string): void {
    const [family = "", kind] = scope.split(".");
    this.styles.push(STYLES.get(`${family}.${kind}`) ?? STYLES.get(family) ?? this.styles.at(-1));
  }

  endScope(): void {
    this.styles.pop();
  }

  addText(text: string, style = this.styles.at(-1)): void {
    const last = this.tokens.at(-1);
    if (last && last.style === style) last.text += text;
    else this.tokens.push({ text, style });
  }

  __addSublanguage(inner: Emitter): void {
    for (const { text, style } of (inner as TokenList).tokens) this.addText(text, style);
  }

  // The library calls these two as well, though its `Emitter` leaves them out.
  openNode = this.startScope;
  closeNode = this.endScope;

  finalize(): void {}

  toHTML(): string {
    return "";
  }
}

function byWord(groups: Record<string, string>): Map<string, string> {
  return new Map(
    Object.entries(groups).flatMap(([key, words]) => words.split(" ").map((word) => [word, key])),
  );
}
