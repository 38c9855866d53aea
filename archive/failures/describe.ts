import { stripVTControlCharacters } from "node:util";
import { isObject } from "../../models/json.ts";
import { callText, type Sign, truncation } from "./detect.ts";
import type { Failure } from "./failures.ts";
import { firstWords, lineStart, patternOf, programOf, tellingLine } from "./pattern.ts";

export type Mask = (text: string) => string;

const margin = 2;
const mostQuoted = 300;

/** At most `most` characters, with none cut in two. The text must be masked already. */
export function clip(text: string, most: number): string {
  // A slice would keep the whole of a long text in memory.
  return text.length <= most ? text : Buffer.from(text.slice(0, most).replace(/[\ud800-\udbff]$/, "")).toString();
}

/** Masks a text, and then keeps its start and its end. */
export function abridge(text: string, most: number, mask: Mask): string {
  const masked = mask(text);
  if (masked.length <= most) return masked;
  const end = masked.slice(-most / 4).replace(/^[\udc00-\udfff]/, "");
  return `${clip(masked, most - end.length)}\n[…]\n${end}`;
}

/**
 * A text from the line that `find` points at. Masking all of a long output would take longer than the rest of mining,
 * so whole lines are masked, with a margin in which a secret's name may stand. A private key is longer than any margin.
 */
function excerpt(text: string, find: (text: string) => number, mask: Mask): string {
  let [start, end] = [0, text.length];
  if (!text.includes("PRIVATE KEY")) {
    start = find(text);
    end = start - 1;
    for (let line = 0; line < margin; line++) start = lineStart(text, start - 1);
    for (let line = 0; line <= margin && end < text.length; line++) {
      const next = text.indexOf("\n", end + 1);
      end = next < 0 ? text.length : next;
    }
  }
  const masked = mask(text.slice(start, end));
  return clip(masked.slice(find(masked)).split("\n", 2).join("\n").trim(), mostQuoted);
}

const finders: Partial<Record<Sign["kind"], (text: string) => number>> = {
  "tool-error": (text) => tellingLine(text) ?? firstWords(text),
  truncated: (text) => Math.max(0, text.search(truncation)),
};

/** The masked words of a failure, and the pattern that puts it in a mode. */
export function describe(
  { kind, entry, call }: Sign,
  mask: Mask,
): Pick<Failure, "pattern" | "quote" | "tool" | "call"> {
  const text = entry.text.includes("\u001b") ? stripVTControlCharacters(entry.text) : entry.text;
  const quote = excerpt(text, finders[kind] ?? firstWords, mask);
  const asked = call && excerpt(callText(call), () => 0, mask);
  const program = asked && isObject(call.input) && "command" in call.input ? programOf(asked) : "";
  const of = (words: string): string => (program ? `${program}: ${words}` : words);
  const pattern = (): string => {
    const [line = ""] = quote.split("\n", 1);
    if (kind === "repeated")
      return of("failed" in entry && entry.failed ? "failed again and again" : "run again and again");
    if (kind === "truncated") return of("output cut short");
    if (kind === "interrupted") return of("interrupted by the user");
    if (kind === "refused") return of(/hook/.test(line) ? "blocked by a hook" : "refused");
    // What a command printed says nothing of why it failed.
    if (program && tellingLine(line) === undefined) return of("failed");
    return patternOf(line) || "failed";
  };
  return {
    pattern: pattern(),
    quote,
    tool: call?.tool ? clip(mask(call.tool), 80) : undefined,
    call: asked || undefined,
  };
}
