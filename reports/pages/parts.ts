import { counted } from "../../common/text.ts";
import { timeText } from "../../common/time.ts";
import { type Tone, toneOf } from "../text/tone.ts";
import { type HtmlContent, html, type Markup } from "./html.ts";

const maxRows = 250;

export interface Section {
  title: string;
  body: HtmlContent;
}

/** A verdict or a state. Its colour only repeats its word. */
export function badge(word: string, tone: Tone = toneOf(word)): Markup {
  return html`<span class="badge ${tone}">${word}</span>`;
}

export function time(at: string): Markup {
  return html`<time datetime="${at}">${timeText(at)}</time>`;
}

export function note(content: HtmlContent): Markup {
  return html`<p class="note">${content}</p>`;
}

/** The first of many things, in whatever holds them, and a word on the rest. */
export function bounded<T>(all: readonly T[], noun: string, show: (some: readonly T[]) => Markup): Markup {
  const rest = all.length - maxRows;
  return html`${show(all.slice(0, maxRows))}${rest > 0 && note(`This page leaves out ${counted(rest, `more ${noun}`)}.`)}`;
}

/** A wide table scrolls by itself, and takes the keyboard's focus so that it can. */
export function table(header: readonly HtmlContent[], rows: readonly (readonly HtmlContent[])[]): Markup {
  const line = (row: readonly HtmlContent[]): Markup => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>\n`;
  return bounded(
    rows,
    "row",
    (some) => html`<div class="scroll" tabindex="0"><table>
<thead><tr>${header.map((cell) => html`<th scope="col">${cell}</th>`)}</tr></thead>
<tbody>${some.map(line)}</tbody></table></div>\n`,
  );
}

export function list(items: readonly HtmlContent[]): Markup {
  return bounded(items, "item", (some) => html`<ul>${some.map((item) => html`<li>${item}</li>\n`)}</ul>\n`);
}
