import { printable } from "../../common/text.ts";
import { shortened } from "../text/shortened.ts";

/** Someone's text, still whole and unescaped, and how many of its characters a page shows. */
interface Text {
  text: string;
  most: number;
  isDiff?: true;
}

/** Tags come only from the `html` template, so no string can pass for one. */
export class Markup {
  readonly parts: readonly (string | Text)[];

  constructor(parts: readonly (string | Text)[]) {
    this.parts = parts;
  }
}

export type HtmlContent = Markup | string | number | false | null | undefined | readonly HtmlContent[];

const longestText = 20_000;

function partsOf(content: HtmlContent): readonly (string | Text)[] {
  if (content instanceof Markup) return content.parts;
  if (typeof content === "string") return [{ text: content, most: longestText }];
  if (typeof content === "number") return [String(content)];
  return content ? content.flatMap(partsOf) : [];
}

/** Every string that is put in stays text. Put attributes' values in double quotes. */
export function html(tags: TemplateStringsArray, ...contents: HtmlContent[]): Markup {
  return new Markup(tags.flatMap((tag, at) => [tag, ...partsOf(contents[at])]));
}

/** The start and end of a long text. It is cut only after the leak guard has seen it. */
export function excerpt(text: string, most: number): Markup {
  return new Markup([{ text, most }]);
}

/** The same for a diff, whose added and removed lines get their colours. */
export function diffExcerpt(text: string, most: number): Markup {
  return new Markup([{ text, most, isDiff: true }]);
}

/** Each text is redacted, then cut, then escaped: in any other order a secret could slip past the guard. */
export function serialised({ parts }: Markup, redact: (text: string) => string): string {
  const written = ({ text, most, isDiff }: Text): string => {
    const safe = escaped(shortened(redact(text), most));
    return isDiff ? safe.split("\n").map(colouredLine).join("\n") : safe;
  };
  return parts.map((part) => (typeof part === "string" ? part : written(part))).join("");
}

function colouredLine(line: string): string {
  const isHeader = /^(diff --git |(\+\+\+|---) (&#34;)?([ab]\/|\/dev\/null))/.test(line);
  const tone = isHeader ? "neutral" : { "+": "good", "-": "bad" }[line.charAt(0)];
  return tone ? `<span class="${tone}">${line}</span>` : line;
}

/** The joiners are left alone: emoji and several scripts need them. */
function escaped(text: string): string {
  return printable(text.replaceAll("\r\n", "\n"))
    .replace(/(?![\u200c\u200d])[\p{Cf}\p{Zl}\p{Zp}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`)
    .replace(/[&<>"']/g, (special) => `&#${special.charCodeAt(0)};`);
}
