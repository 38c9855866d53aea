import { randomBytes } from "node:crypto";
import { isTree } from "../../input/json.ts";

/** Rebuilds `value`, giving `leaf` each plain value and what two trees of its shape have there. Undefined items go. */
export function alongside(
  value: unknown,
  a: unknown,
  b: unknown,
  leaf: (value: unknown, a: unknown, b: unknown) => unknown,
): unknown {
  if (Array.isArray(value)) {
    const item = (list: unknown, at: number): unknown => (Array.isArray(list) ? list[at] : undefined);
    return value.flatMap((each, at) => (each === undefined ? [] : [alongside(each, item(a, at), item(b, at), leaf)]));
  }
  if (!isTree(value)) return leaf(value, a, b);
  // A key that had a folder's path in it has a new name, and its old place.
  const item = (tree: unknown, key: string, at: number): unknown =>
    isTree(tree) ? (Object.hasOwn(tree, key) ? tree[key] : Object.values(tree)[at]) : undefined;
  return Object.fromEntries(
    Object.entries(value).map(([key, each], at) => [key, alongside(each, item(a, key, at), item(b, key, at), leaf)]),
  );
}

/**
 * Writes settings so that each value that is as it `was` keeps the text that it has in `typed`: to some readers 0755 is
 * not 755, nor 1.0 1. `print` must put text in double quotes, and may call `verbatim` for more that must not change.
 */
export function asTyped(
  value: unknown,
  was: unknown,
  typed: unknown,
  print: (value: unknown, verbatim: (text: string) => string) => string,
): string {
  const mark = randomBytes(8).toString("hex");
  const texts: string[] = [];
  const verbatim = (text: string): string => `${mark}-${texts.push(text) - 1}`;
  const marked = alongside(value, was, typed, (now, before, text) =>
    Object.is(now, before) && typeof text === "string" ? verbatim(text) : now,
  );
  return print(marked, verbatim).replace(new RegExp(`"${mark}-(\\d+)"`, "g"), (_, at) => texts[Number(at)] ?? "");
}
