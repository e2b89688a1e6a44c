// Markdown becomes elements, never HTML, so nothing that an agent writes can become markup or load anything.

import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChildren, h, type VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Code } from "./code";
import { CopyButton } from "./copy-button";
import { GrowingText } from "./markdown-tokens";
import "./markdown.css";

/** The rest of a longer text stays plain, in pieces that are laid out only once they are in sight. */
const MAX_PARSED_CHARS = 100_000;
const PIECE = /.{1,8000}\S{0,200}/gs;
const ENTITY = /&(?:#\d{1,7}|#x[\da-f]{1,6}|[a-z][a-z\d]{1,31});/gi;
/** A block that streams is coloured anew as it grows, which for a longer one takes more than a frame. */
const MAX_COLOURED_CHARS = 12_000;

/** Cheap to draw again as `text` grows. */
export function Markdown({ text }: { text: string }): VNode {
  const [growing] = useState(() => new GrowingText());
  const parsed = text.slice(0, MAX_PARSED_CHARS);
  const tokens = useMemo(() => growing.parse(parsed), [parsed]);
  return (
    <div class="markdown">
      {tokens.map((token, place) => (
        <Block key={place} token={token} />
      ))}
      {text
        .slice(MAX_PARSED_CHARS)
        .match(PIECE)
        ?.map((piece, place) => (
          <div key={`piece ${place}`} class="plain-text piece">
            {piece}
          </div>
        ))}
    </div>
  );
}

function Block({ token }: { token: Token }): VNode {
  return useMemo(() => <>{drawToken(token as MarkedToken)}</>, [token]);
}

function draw(tokens: Token[]): ComponentChildren {
  return tokens.map((token) => drawToken(token as MarkedToken));
}

function drawToken(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return h("p", null, draw(token.tokens));
    case "heading":
      return <p class={`heading level-${token.depth}`}>{draw(token.tokens)}</p>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, draw(token.tokens));
    case "hr":
    case "br":
      return h(token.type, null);
    case "list":
      return h(
        token.ordered ? "ol" : "ul",
        { start: token.start || undefined },
        token.items.map((item) => h("li", null, draw(item.tokens))),
      );
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return drawTable(token);
    case "code":
      return <CodeBlock {...token} />;
    case "codespan":
      return h("code", null, token.text);
    case "link":
      return drawLink(token.href, draw(token.tokens));
    case "image":
      return drawLink(token.href, `[image: ${token.text || token.href}]`);
    case "text":
      return token.tokens ? draw(token.tokens) : decode(token.text);
    case "escape":
      return token.text;
    default:
      return <span class="plain-text">{token.raw}</span>;
  }
}

function drawTable({ header, rows }: Tokens.Table): VNode {
  const row = (cells: Tokens.TableCell[], tag: "th" | "td"): ComponentChildren =>
    h("tr", null, ...cells.map((cell) => h(tag, { style: { textAlign: cell.align } }, draw(cell.tokens))));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to pan it
    <div class="table" data-pans tabIndex={0}>
      <table>
        <thead>{row(header, "th")}</thead>
        <tbody>{rows.map((cells) => row(cells, "td"))}</tbody>
      </table>
    </div>
  );
}

function drawLink(href: string, text: ComponentChildren): ComponentChildren {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return text;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {text}
    </a>
  );
}

function CodeBlock({ text, lang }: Tokens.Code): VNode {
  const language = lang?.split(" ", 1)[0];
  return (
    <div class="code-block">
      <CopyButton text={text} isQuiet />
      <pre>
        {language && text.length <= MAX_COLOURED_CHARS ? (
          <Code text={text} language={language} />
        ) : (
          <code>{text}</code>
        )}
      </pre>
    </div>
  );
}

const characters = new Map<string, string>();

/** The parser is given one entity at a time, and never any markup. */
function decode(text: string): string {
  return text.replace(ENTITY, (entity) => {
    const character =
      characters.get(entity) ??
      new DOMParser().parseFromString(`.${entity}`, "text/html").body.textContent.slice(1);
    characters.set(entity, character);
    return character;
  });
}
