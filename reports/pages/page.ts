import { createHash } from "node:crypto";
import { type HtmlContent, html, Markup } from "./html.ts";
import type { Section } from "./parts.ts";
import { style } from "./style.ts";

export interface Page {
  title: string;
  /** What kind of page it is, above the title. */
  kicker: HtmlContent;
  /** The answer. */
  opening: HtmlContent;
  sections: Section[];
}

/** How each page starts, by which the lab knows a file for its own. */
export const signature = "<!doctype html>\n<!-- Written by lab";

// No script, no request and no style but this one, even if some text did get through as markup.
const policy = [
  "default-src 'none'",
  `style-src 'sha256-${createHash("sha256").update(style).digest("base64")}'`,
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

/** A site's page also starts with its file's name, so that a copy under another name is not taken for it. */
export function siteSignature(file: string): string {
  return `${signature} as ${file} -->`;
}

/** The whole document. `file` is its name within a site, and is absent for a page that stands alone. */
export function documentOf({ title, kicker, opening, sections }: Page, file?: string): Markup {
  const own = (text: string): Markup => new Markup([text]);
  const home =
    file && file !== "index.html" && html`<a href="index.html">All studies</a><span aria-hidden="true"> / </span>`;
  const contents = sections.map(({ title }, at) => html`<li><a href="#part-${at + 1}">${title}</a></li>\n`);
  return html`${own(file ? siteSignature(file) : `${signature} -->`)}
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${own(policy)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${title}</title>
<style>${own(style)}</style>
</head>
<body>
<header>
<p class="kicker">${home}${kicker}</p>
<h1>${title}</h1>
${opening}
</header>
${sections.length > 1 && html`<nav aria-label="Contents"><ul>${contents}</ul></nav>`}
<main>
${sections.map(({ title, body }, at) => html`<section id="part-${at + 1}"><h2>${title}</h2>\n${body}</section>\n`)}
</main>
</body>
</html>
`;
}
