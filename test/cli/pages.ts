import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { root } from "../lab.ts";

const markdown = new MarkdownIt();
const inFolder = (folder) => readdirSync(join(root, folder), { recursive: true }).map((path) => `${folder}/${path}`);

export const pages = [
  "README.md",
  ...inFolder("docs").filter((path) => path.endsWith(".md")),
  ...inFolder("examples").filter((path) => path.endsWith("/README.md")),
];

/** A page's fenced blocks, its code spans, its links, and its anchors as GitHub makes them. */
export function partsOf(page) {
  const tokens = markdown.parse(readFileSync(join(root, page), "utf8"), {});
  const inline = tokens.flatMap(({ children }) => children ?? []);
  const headings = tokens.filter((_, index) => tokens[index - 1]?.type === "heading_open");
  return {
    blocks: tokens
      .filter(({ type }) => type === "fence")
      .map(({ info, content, map }) => ({ language: info, text: content, at: `${page}:${map[0] + 1}` })),
    spans: inline.filter(({ type }) => type === "code_inline").map(({ content }) => content),
    links: inline.map((token) => token.attrGet("href") ?? token.attrGet("src")).filter(Boolean),
    anchors: headings.map(({ content }) =>
      content
        .toLowerCase()
        .replace(/[^\p{L}\d _-]/gu, "")
        .replaceAll(" ", "-"),
    ),
  };
}
