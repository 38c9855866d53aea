import { createContext, Script } from "node:vm";
import { isLosslessNumber } from "lossless-json";
import { literalPattern, unfenced } from "../../common/text.ts";
import { answersTo, lastNumber, listedAnswers } from "../../protocols/answers.ts";
import { fieldOf, fieldText } from "../../protocols/fields.ts";
import { fill } from "../../protocols/labels.ts";
import type { Case, Match, MethodVersion } from "../../protocols/protocol.ts";
import { Fault } from "../fault.ts";

const numberPattern = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const patternSeconds = 5;

export function numberIn(text: string | undefined): number | null {
  const value = text !== undefined && numberPattern.test(text.trim()) ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? value : null;
}

/** The whole text, or its JSON field as text. */
export function partOf(text: string, json: string | undefined, method: MethodVersion): string | undefined {
  const inner = method > 1 ? unfenced(text) : text;
  return fieldText(json === undefined ? inner : fieldOf(inner, json))?.trim();
}

/** Each text that would be right. Method 1 read a list label as its JSON text. */
export function wantedTexts(
  template: string,
  item: Case,
  method: MethodVersion,
  write?: (label: string) => string,
): string[] {
  return method > 1 ? answersTo(template, item, write) : [fill(template, item, write)];
}

export function holds(match: Match, whole: string, item: Case, method: MethodVersion): boolean {
  const { json, equals, contains, matches, last_number, ignore_case } = match;
  const inner = method > 1 ? unfenced(whole) : whole;
  // `contains` and `matches` may be looking for the fence itself.
  const field = json === undefined ? whole : fieldOf(inner, json);
  const text = fieldText(field)?.trim();
  if (text === undefined) return false;
  const fold = (each: string): string => (ignore_case ? each.toUpperCase().toLowerCase().replaceAll("ς", "σ") : each);
  const some = (template: string | undefined, test: (wanted: string) => boolean): boolean =>
    template === undefined || wantedTexts(template, item, method).some(test);

  const folded = fold(text);
  const forms = json === undefined ? [folded, fold(inner.trim())] : [folded];
  // JSON has one number for 1.1 and 1.10, but two long ids must not be rounded into one.
  const value = isLosslessNumber(field) ? numberIn(text) : null;
  const isExact = value !== null && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  if (!some(equals, (wanted) => forms.includes(fold(wanted)) || (isExact && value === numberIn(wanted)))) return false;
  if (!some(contains, (wanted) => folded.includes(fold(wanted)))) return false;
  if (last_number !== undefined) {
    const last = lastNumber(text);
    // The commas of a whole list are no part of a number.
    const isSame = (wanted: string): boolean => !listedAnswers(wanted) && lastNumber(wanted) === last;
    if (last === undefined || !some(last_number, isSame)) return false;
  }
  const literal = (label: string): string => `(?:${literalPattern(label)})`;
  return matches === undefined || search(wantedTexts(matches, item, method, literal), ignore_case ? "i" : "", text);
}

let matcher: { script: Script; context: Record<string, unknown> } | undefined;

/** Under a time limit: a pattern that backtracks without end would hang the runner all night. */
function search(patterns: string[], flags: string, text: string): boolean {
  matcher ??= {
    script: new Script("patterns.some((pattern) => new RegExp(pattern, flags).test(text))"),
    context: createContext(),
  };
  try {
    return matcher.script.runInContext(Object.assign(matcher.context, { patterns, flags, text }), {
      timeout: patternSeconds * 1000,
    });
  } catch {
    throw new Fault(
      "grader-failed",
      `The pattern in \`matches\` could not be run on this output in ${patternSeconds} s.`,
    );
  }
}
