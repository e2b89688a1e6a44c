// Parsing markdown that is still being written, in a time that no text can blow up.

import { Lexer, type Token, type TokensList } from "marked";

const MAX_DEPTH = 10;
/** Some inline patterns take time by the square of their length, so a longer paragraph stays plain. */
const MAX_INLINE_CHARS = 10_000;
/** What is left to parse after this long stays plain. */
const PATIENCE_MS = 500;
const LINK_DEFINITION = /^ {0,3}\[[^\]\n]+\]:/m;

class BoundedLexer extends Lexer {
  private depth = 0;
  private readonly deadline = performance.now() + PATIENCE_MS;

  override blockTokens(source: string, tokens?: Token[], wasClipped?: boolean): TokensList;
  override blockTokens(source: string, tokens: Token[] = [], wasClipped = false): Token[] {
    return this.bounded(source, tokens, () => super.blockTokens(source, tokens, wasClipped));
  }

  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    const parse = source.length > MAX_INLINE_CHARS ? undefined : () => super.inlineTokens(source, tokens);
    return this.bounded(source, tokens, parse);
  }

  private bounded(source: string, tokens: Token[], parse?: () => Token[]): Token[] {
    if (!parse || this.depth >= MAX_DEPTH || performance.now() > this.deadline) {
      tokens.push({ type: "plain", raw: source });
      return tokens;
    }
    this.depth++;
    const parsed = parse();
    this.depth--;
    return parsed;
  }
}

/** Parses a text again and again as it grows, each time only its last few blocks. */
export class GrowingText {
  /** The start of the text that nothing which follows can change, and its tokens. */
  private settled = "";
  private tokens: Token[] = [];

  /** A token that has not changed since the last call is the same object. */
  parse(given: string): Token[] {
    const text = given.replace(/\r\n?/g, "\n");
    // A link may be defined after its use.
    const isWhole = LINK_DEFINITION.test(text);
    if (isWhole || !text.startsWith(this.settled)) [this.settled, this.tokens] = ["", []];
    const fresh = new BoundedLexer({ gfm: true, breaks: true }).lex(text.slice(this.settled.length));
    const all = [...this.tokens, ...fresh];

    // The last block may yet turn out to go on with the one before it, as a `2` does once it is `2. `.
    const blocks = fresh.flatMap((token, place) => (token.type === "space" ? [] : place));
    const cut = blocks.slice(0, -1).findLast((place) => fresh[place - 1]?.type === "space") ?? 0;
    const settling = fresh.slice(0, isWhole ? 0 : cut);
    const raw = settling.map((token) => token.raw).join("");
    if (text.startsWith(raw, this.settled.length)) {
      this.settled += raw;
      this.tokens = this.tokens.concat(settling);
    }
    return all;
  }
}
