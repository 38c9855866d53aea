import JSON5 from "json5";
import { InputError, messageOf } from "../../common/errors.ts";
import { isObject, type Json } from "../../input/json.ts";
import { checkJsonSize } from "../../input/limits.ts";

/** What is at this path, or undefined. Null is undefined too. */
export function field(value: unknown, ...path: string[]): unknown {
  let found = value;
  for (const key of path) found = isObject(found) && Object.hasOwn(found, key) ? found[key] : undefined;
  return found ?? undefined;
}

export function fieldsAt(value: unknown, ...path: string[]): Json {
  const found = field(value, ...path);
  return isObject(found) ? found : {};
}

export function listAt(value: unknown, ...path: string[]): unknown[] {
  const found = field(value, ...path);
  return Array.isArray(found) ? found : [];
}

/** A value as a table's cell would hold it. */
export function textAt(value: unknown, ...path: string[]): string {
  const found = field(value, ...path) ?? "";
  return typeof found === "object" ? JSON.stringify(found) : String(found);
}

/** NaN where there is no number. */
export function numberAt(value: unknown, ...path: string[]): number {
  return Number(textAt(value, ...path) || Number.NaN);
}

/** Python's tools write a bare `NaN`, which only the slower JSON5 admits. */
export function parseJson(file: string, text: string, firstLine = 1): unknown {
  checkJsonSize({ file, line: firstLine }, text, 50);
  try {
    return JSON.parse(text);
  } catch {
    try {
      return JSON5.parse(text);
    } catch (error) {
      const { lineNumber = 1 } = error as { lineNumber?: number };
      throw new InputError({
        code: "bad-json",
        at: { file, line: firstLine + lineNumber - 1 },
        message: `This is not valid JSON: ${messageOf(error).replace(/^JSON5: | at \d+:\d+$/g, "")}.`,
        hint: "If the run that writes it was cut short or is still going, let it finish.",
      });
    }
  }
}

/** Whether the text is JSON Lines: a whole object on its first line, and more after it. */
export function isJsonLines(text: string): boolean {
  return /^\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{/.test(text);
}

export type Rows = () => Iterable<[row: unknown, line: number | undefined]>;

/** Parsed as they are asked for, so that a large file's rows are never all held. */
export function jsonLines(file: string, text: string): Rows {
  const lineEnd = text.includes("\n") ? "\n" : "\r";
  return function* () {
    for (let start = 0, line = 1; start < text.length; line++) {
      const found = text.indexOf(lineEnd, start);
      const end = found < 0 ? text.length : found;
      const source = text.slice(start, end);
      if (source.trim() !== "") yield [parseJson(file, source, line), line];
      start = end + 1;
    }
  };
}
