import { Decimal } from "decimal.js";
import { fieldText, parseExact } from "./fields.ts";
import { fill, labelOf, labelsIn } from "./labels.ts";
import type { Case } from "./protocol.ts";

/** The items of a label that is a JSON list, as text. Undefined for any other label. */
export function listedAnswers(label: string): string[] | undefined {
  const list = label.startsWith("[") ? parseExact(label) : undefined;
  return Array.isArray(list) ? list.map((item) => fieldText(item)?.trim() ?? "") : undefined;
}

/** Each text that a template may stand for. A list stands for any of its items, and for itself as JSON. */
export function answersTo(template: string, item: Case, write?: (label: string) => string): string[] {
  let choices: Record<string, string>[] = [{}];
  for (const name of new Set(labelsIn(template))) {
    const label = labelOf(item, name);
    if (label === undefined) continue;
    const texts = [...((name !== "input" && listedAnswers(label)) || []), label];
    choices = choices.flatMap((chosen) => texts.map((text) => ({ ...chosen, [name]: text })));
  }
  return choices.map((chosen) => fill(template, item, (_label, _at, name) => (write ?? String)(chosen[name] ?? "")));
}

// A hyphen after a word or a number is no sign. Digits joined by a mark are taken whole, so that 3/4 is never read as 4.
const numeral =
  /(?:(?<![\p{L}\p{N})-])([-−])\p{Sc}?)?((?:\d+|(?<![\p{L}\p{N}.])\.\d+)(?:[.,:/]\d+)*(?:[eE][-+]?\d{1,3}(?!\d))?)/gu;
const wellFormed = /^([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d+)?(e[-+]?\d+)?$/i;

/** The last number in a text, in one spelling: `$1,250.00` gives 1250. A fraction, time or date stays as written. */
export function lastNumber(text: string): string | undefined {
  let last: RegExpExecArray | undefined;
  // LaTeX writes a thousands separator as {,}.
  for (const found of text.replace(/(?<=\d)\{,\}(?=\d)/g, ",").matchAll(numeral)) last = found;
  if (!last) return undefined;
  const [, minus, digits = ""] = last;
  const signed = `${minus ? "-" : ""}${digits}`;
  return wellFormed.test(digits) ? new Decimal(signed.replaceAll(",", "")).toString() : signed;
}
