import { isWithheld } from "../secrets/marks.ts";

/**
 * Wiring as named values: `env.NAME`, `probes.NAME`, `files.PATH`, `files.PATH#key` and a preset's own, such as `claude.model`.
 * What is unset or absent is null, or is left out.
 */
export type Facts = Record<string, string | null>;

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
