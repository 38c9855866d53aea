import { plainText } from "../../protocols/identity.ts";

export interface Related {
  id: string;
  commit: string;
  message: string;
  /** The commits that wrote the lines which it changes. */
  builtOn: readonly string[];
}

/**
 * Each case's cluster, named after its oldest case. Two commits are related if one changes lines that the other wrote or
 * names it, or if they name one issue or have one subject line. `cases` has the oldest first.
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
  for (const [index, { message, builtOn }] of cases.entries()) {
    for (const commit of [...builtOn, ...(message.match(/\b[0-9a-f]{7,64}\b/g) ?? [])]) {
      join(index, commits.get(short(commit)) ?? index);
    }
    const issues = [...message.matchAll(/(?:#|\bgh-|\bissues?[ /]?)(\d+)\b/gi)].map(([, number]) => `#${number}`);
    for (const topic of [plainText(message.split("\n", 1)[0] ?? ""), ...issues]) {
      join(index, topics.get(topic) ?? index);
      topics.set(topic, index);
    }
  }
  return new Map(cases.map(({ id }, index) => [id, cases[rootOf(index)]?.id ?? id]));
}
