import { createContext, Script } from "node:vm";
import { isLosslessNumber, parse, stringify } from "lossless-json";
import { literalPattern } from "../../common/text.ts";
import { isTooDeep } from "../../input/limits.ts";
import { fill } from "../../protocols/labels.ts";
import type { Case, Match } from "../../protocols/protocol.ts";
import { Fault } from "../fault.ts";

const numberPattern = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const patternSeconds = 5;

export function numberIn(text: string | undefined): number | null {
  const value = text !== undefined && numberPattern.test(text.trim()) ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? value : null;
}

/** A field of JSON text, by its dotted path. Undefined if the text is not JSON or has no such field. */
function fieldOf(text: string, path: string): unknown {
  let value: unknown;
  try {
    value = isTooDeep(text) ? undefined : parse(text);
  } catch {
    return undefined;
  }
  for (const key of path.split(".").filter(Boolean)) {
    const has = typeof value === "object" && value !== null && !isLosslessNumber(value) && Object.hasOwn(value, key);
    value = has ? (value as Record<string, unknown>)[key] : undefined;
  }
  return value;
}

function textOf(field: unknown): string | undefined {
  return typeof field === "string" ? field.trim() : stringify(field);
}

/** The whole text, or its JSON field as text. */
export function partOf(text: string, json: string | undefined): string | undefined {
  return json === undefined ? text.trim() : textOf(fieldOf(text, json));
}

export function holds({ json, equals, contains, matches }: Match, whole: string, item: Case): boolean {
  const field = json === undefined ? whole : fieldOf(whole, json);
  const text = textOf(field);
  if (text === undefined) return false;
  if (equals !== undefined) {
    const wanted = fill(equals, item);
    // JSON has one number for 1.1 and 1.10, but two long ids must not be rounded into one.
    const value = isLosslessNumber(field) ? numberIn(text) : null;
    const isSameNumber = value !== null && Math.abs(value) <= Number.MAX_SAFE_INTEGER && value === numberIn(wanted);
    if (text !== wanted && !isSameNumber) return false;
  }
  if (contains !== undefined && !text.includes(fill(contains, item))) return false;
  const literal = (label: string): string => `(?:${literalPattern(label)})`;
  return matches === undefined || search(fill(matches, item, literal), text);
}

let matcher: { script: Script; context: Record<string, unknown> } | undefined;

/** Under a time limit: a pattern that backtracks without end would hang the runner all night. */
function search(pattern: string, text: string): boolean {
  matcher ??= { script: new Script("new RegExp(pattern).test(text)"), context: createContext() };
  try {
    return matcher.script.runInContext(Object.assign(matcher.context, { pattern, text }), {
      timeout: patternSeconds * 1000,
    });
  } catch {
    throw new Fault(
      "grader-failed",
      `The pattern in \`matches\` could not be run on this output in ${patternSeconds} s.`,
    );
  }
}
