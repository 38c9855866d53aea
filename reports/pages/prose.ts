import { blocksOf, type Node, rowsOf, textOf } from "../text/blocks.ts";
import { type HtmlContent, html } from "./html.ts";
import { list, type Section, table } from "./parts.ts";

interface Prose {
  title: string;
  /** The blocks before the first section. */
  opening: HtmlContent[];
  sections: Section[];
}

/** The lab's own Markdown as parts of a page, so that a page says what the text says. */
export function proseOf(markdown: string): Prose {
  const prose: Prose = { title: "", opening: [], sections: [] };
  let blocks = prose.opening;
  for (const node of blocksOf(markdown)) {
    if (node.token.tag === "h1") prose.title = textOf(node);
    else if (node.token.tag === "h2") {
      blocks = [];
      prose.sections.push({ title: textOf(node), body: blocks });
    } else blocks.push(contentOf(node));
  }
  return prose;
}

function contentOf(node: Node): HtmlContent {
  const { token, children } = node;
  const inner = (): HtmlContent[] => children.map(contentOf);
  switch (token.type) {
    case "paragraph_open":
      return token.hidden ? inner() : html`<p>${inner()}</p>\n`;
    case "heading_open":
      return html`<h3>${inner()}</h3>\n`;
    case "blockquote_open":
      return html`<blockquote>${inner()}</blockquote>\n`;
    case "bullet_list_open":
    case "ordered_list_open":
      return list(inner());
    case "table_open": {
      const rows = rowsOf(node).map((row) => row.map(contentOf));
      return table(rows[0] ?? [], rows.slice(1));
    }
    case "strong_open":
      return html`<strong>${inner()}</strong>`;
    case "em_open":
      return html`<em>${inner()}</em>`;
    case "code_inline":
      return html`<code>${token.content}</code>`;
    case "fence":
      return html`<pre>\n${token.content}</pre>\n`;
    default:
      return children.length > 0 ? inner() : token.content;
  }
}
