import { isObject, type Json } from "../../input/json.ts";

/** What is at this path, or undefined. Null is undefined too. */
export function field(value: unknown, ...path: string[]): unknown {
  return fieldOn(value, path);
}

function fieldOn(value: unknown, path: readonly string[]): unknown {
  let found = value;
  for (const key of path) found = isObject(found) && Object.hasOwn(found, key) ? found[key] : undefined;
  return found ?? undefined;
}

/** What a user's name such as `usage.cost` stands for. A key may itself hold dots, as a model's name does. */
export function fieldNamed(value: unknown, name: string): unknown {
  let found = field(value, name);
  for (let dot = name.indexOf("."); found === undefined && dot >= 0; dot = name.indexOf(".", dot + 1)) {
    const outer = field(value, name.slice(0, dot));
    if (outer !== undefined) found = fieldNamed(outer, name.slice(dot + 1));
  }
  return found;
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
  return textOn(value, path);
}

/** The same, for a path that is used on each of many rows: spreading it would copy it every time. */
export function textOn(value: unknown, path: readonly string[]): string {
  const found = fieldOn(value, path) ?? "";
  return typeof found === "object" ? JSON.stringify(found) : String(found);
}

/** NaN where there is no number. */
export function numberAt(value: unknown, ...path: string[]): number {
  return Number(textAt(value, ...path) || Number.NaN);
}
