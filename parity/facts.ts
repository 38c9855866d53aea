import { isTree } from "../input/json.ts";
import { isWithheld } from "../secrets/marks.ts";

/**
 * Wiring as named values: `env.NAME`, `probes.NAME`, `files.PATH`, `files.PATH#key` and `claude.…`.
 * What is unset or absent is null, or is left out.
 */
export type Facts = Record<string, string | null>;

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

export function factIn(facts: Facts, name: string): string | null {
  return facts[name] ?? null;
}

/** The names of the facts that differ. A file that one side lacks is one difference, not one for each key. */
export function differing(a: Facts, b: Facts): string[] {
  const differs = (name: string): boolean => factIn(a, name) !== factIn(b, name);
  const names = [...new Set([...Object.keys(a), ...Object.keys(b)])].filter(differs).sort();
  const files = names.filter((name) => name.startsWith("files.") && (a[name] === settings || b[name] === settings));
  const whole = files.filter((file) =>
    [a, b].some((side) => Object.keys(side).some((key) => key.startsWith(`${file}#`))),
  );
  return names.filter((name) => !whole.some((file) => name.startsWith(`${file}#`)));
}

/** The value of a settings file's own fact; its keys have theirs. */
export const settings = "a settings file";

/** The facts that can differ unseen: a masked part is compared by presence only, and a small binary file by size. */
export function partlyCompared(facts: Facts, files: Record<string, { lines: string[] }>): string[] {
  return Object.entries(facts)
    .filter(([fact, value]) => {
      if (value === null) return false;
      const text = fact.startsWith("files.") && value !== settings ? files[fact.slice("files.".length)]?.lines : [];
      return /^\d+ bytes, not kept$/.test(value) || [fact, value, ...(text ?? [])].some(isWithheld);
    })
    .map(([fact]) => fact);
}
