import { createRequire } from "node:module";
import { isObject } from "../input/json.ts";
import { isTooDeep } from "../input/limits.ts";

let library: typeof import("lossless-json") | undefined;

/** Loaded on first use: most commands that read a protocol never look inside a label. */
function lossless(): typeof import("lossless-json") {
  library ??= createRequire(import.meta.url)("lossless-json") as typeof import("lossless-json");
  return library;
}

/** JSON with its numbers as they were typed. Undefined if the text is not JSON. */
export function parseExact(text: string): unknown {
  try {
    return isTooDeep(text) ? undefined : lossless().parse(text);
  } catch {
    return undefined;
  }
}

/** A field of JSON text, by its dotted path. Undefined if the text is not JSON or has no such field. */
export function fieldOf(text: string, path: string, { ignoreCase = false } = {}): unknown {
  let value = parseExact(text);
  for (const step of path.split(".").filter(Boolean)) {
    if (typeof value !== "object" || value === null || lossless().isLosslessNumber(value)) return undefined;
    const isExact = !ignoreCase || Object.hasOwn(value, step);
    const key = isExact ? step : (Object.keys(value).find((each) => each.toLowerCase() === step) ?? step);
    value = Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
  }
  return value;
}

/** A string as it is, and anything else as JSON. */
export function fieldText(field: unknown): string | undefined {
  return typeof field === "string" ? field : lossless().stringify(field);
}

/** A JSON list or object without its spaces, and with its keys in order. Any other text is returned as it is. */
export function canonicalJson(text: string): string {
  const value = /^\s*[[{]/.test(text) ? parseExact(text) : undefined;
  if (value === undefined) return text;
  const sorted = (_key: string, item: unknown): unknown =>
    isObject(item) && !lossless().isLosslessNumber(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item;
  return lossless().stringify(value, sorted) ?? text;
}

/** Splits `meta.tags.0` into the column that it starts with and the path inside it. */
export function splitName(name: string, isColumn: (column: string) => boolean): [string, string] | undefined {
  for (let end = name.length; end > 0; end = name.lastIndexOf(".", end - 1)) {
    if (isColumn(name.slice(0, end))) return [name.slice(0, end), name.slice(end + 1)];
  }
  return undefined;
}

/** Whether two names are the same, or one is a field inside the other. */
export function overlaps(a: string, b: string): boolean {
  return `${a}.`.startsWith(`${b}.`) || `${b}.`.startsWith(`${a}.`);
}
