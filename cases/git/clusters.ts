import { digestOf, hexOf } from "../../lab/storage/digest.ts";
import { plainText } from "../../protocols/identity.ts";

export interface Related {
  id: string;
  commit: string;
  message: string;
  /** The commits that wrote the lines which it changes. */
  builtOn: readonly string[];
  /** Two versions of one change have at least one of these in common. */
  fingerprints?: readonly string[];
}

/**
 * One for each file's added and removed lines, wherever in the file they are. A copy may have been edited throughout, so
 * there is also one for each changed test file with each of the commit's `origins`.
 */
export function fingerprintsOf(diff: string, tests: readonly string[], origins: readonly string[]): string[] {
  const edits = diff.split(/^diff --git /m).flatMap(
    (file) =>
      file
        .match(/^[+-].*/gm)
        ?.join("")
        .replace(/\s+/g, "") ?? [],
  );
  const places = origins.flatMap((origin) => tests.map((path) => `${origin} ${path}`));
  return [...edits, ...places].map((text) => hexOf(digestOf(text)).slice(0, 16));
}

/**
 * Each case's cluster, named after its oldest case. Two commits are related if one changes lines that the other wrote or
 * names it, or if they name one issue, have one subject line or are versions of one change. `cases`
 * has the oldest first.
 */
export function clustersOf(cases: readonly Related[]): Map<string, string> {
  const parents = cases.map((_, index) => index);
  const rootOf = (index: number): number => (parents[index] === index ? index : rootOf(parents[index] ?? index));
  const join = (one: number, other: number): void => {
    const roots = [rootOf(one), rootOf(other)];
    parents[Math.max(...roots)] = Math.min(...roots);
  };
  const short = (commit: string): string => commit.slice(0, 7);
  const commits = new Map(cases.map(({ commit }, index) => [short(commit), index]));
  const topics = new Map<string, number>();
  for (const [index, { message, builtOn, fingerprints = [] }] of cases.entries()) {
    for (const commit of [...builtOn, ...(message.match(/\b[0-9a-f]{7,64}\b/g) ?? [])]) {
      join(index, commits.get(short(commit)) ?? index);
    }
    const issues = [...message.matchAll(/(?:#|\bgh-|\bissues?[ /]?)(\d+)\b/gi)].map(([, number]) => `#${number}`);
    for (const topic of [plainText(message.split("\n", 1)[0] ?? ""), ...issues, ...fingerprints]) {
      join(index, topics.get(topic) ?? index);
      topics.set(topic, index);
    }
  }
  return new Map(cases.map(({ id }, index) => [id, cases[rootOf(index)]?.id ?? id]));
}
