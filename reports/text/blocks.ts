import markdownIt, { type Token } from "markdown-it";

// Only what the lab itself writes: there is no rule for links, images or HTML.
const parser = markdownIt("zero").enable([
  ...["heading", "blockquote", "list", "table", "fence"],
  ...["emphasis", "escape", "backticks"],
]);

export interface Node {
  token: Token;
  children: Node[];
}

/** The blocks of the lab's own Markdown, for a page or a terminal to lay out. */
export function blocksOf(markdown: string): Node[] {
  return treeOf(parser.parse(markdown, {}));
}

function treeOf(tokens: readonly Token[]): Node[] {
  const roots: Node[] = [];
  const open: Node[] = [];
  for (const token of tokens) {
    if (token.nesting < 0) open.pop();
    else {
      const node = { token, children: treeOf(token.children ?? []) };
      (open.at(-1)?.children ?? roots).push(node);
      if (token.nesting > 0) open.push(node);
    }
  }
  return roots;
}

export function textOf({ token, children }: Node): string {
  return children.length > 0 ? children.map(textOf).join("") : token.content;
}

/** A table's cells, the header's first. */
export function rowsOf(table: Node): Node[][] {
  return table.children.flatMap((part) => part.children.map((row) => row.children));
}
