import { isTree } from "./json.ts";

function jsonOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(jsonOf).join(", ")}]`;
  return typeof value === "bigint" || typeof value === "number" ? String(value) : JSON.stringify(value);
}

/** One fact for each setting under `name`. A list of plain values is one fact. */
export function flatten(name: string, value: unknown, joint = "."): [string, string][] {
  const nested = isTree(value) || (Array.isArray(value) && value.some((item) => isTree(item) || Array.isArray(item)));
  const entries = nested ? Object.entries(value) : [];
  if (entries.length > 0) {
    // Quotes keep the key "a.b" apart from the key b under a.
    return entries.flatMap(([key, item]) => flatten(name + joint + (/[."]|^$/.test(key) ? jsonOf(key) : key), item));
  }
  // And the text "false" apart from false.
  const bare = typeof value === "string" && !/^(true|false|null|-?\d+(\.\d+)?(e[-+]\d+)?)$|^["[]|^\{\}$/.test(value);
  return [[name, bare ? value : jsonOf(value)]];
}
