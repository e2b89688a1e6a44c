// Markdown becomes elements, never HTML, so nothing that an agent writes can become markup or load anything.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import "./markdown.css";

export function Markdown({ text }: { text: string }): VNode {
  return (
    <div class="markdown">{useMemo(() => draw(Lexer.lex(text, { gfm: true, breaks: true })), [text])}</div>
  );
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
      return h("pre", null, h("code", null, token.text));
    case "codespan":
      return h("code", null, token.text);
    case "link":
      return drawLink(token.href, draw(token.tokens));
    case "image":
      return drawLink(token.href, `[image: ${token.text || token.href}]`);
    case "text":
      return token.tokens ? draw(token.tokens) : token.text;
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}

function drawTable({ header, rows }: Tokens.Table): VNode {
  const row = (cells: Tokens.TableCell[], tag: "th" | "td"): ComponentChildren =>
    h("tr", null, ...cells.map((cell) => h(tag, { style: { textAlign: cell.align } }, draw(cell.tokens))));
  return (
    <table>
      <thead>{row(header, "th")}</thead>
      <tbody>{rows.map((cells) => row(cells, "td"))}</tbody>
    </table>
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
