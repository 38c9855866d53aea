import { quoted } from "../common/text.ts";
import { plainText } from "../protocols/identity.ts";
import { isCaseName, isInputName } from "./read/columns.ts";
import type { Cases, Label, Layout } from "./read/run.ts";

/** Which cases are not independent of each other. */
export interface Grouping {
  /** The column that gives the clusters. */
  cluster: string | undefined;
  /** How many cases have the input of an earlier one. */
  copies: number;
  /** For each case, the first case of its unit: its cluster, joined with any that shares an input. */
  units: Int32Array;
  /** The columns that group the cases and were not used. Empty once the user has said what a cluster is. */
  unused: UnusedColumn[];
  notes: string[];
}

export interface UnusedColumn extends Label {
  groups: number;
}

/** A column that is named like a case shows that the ids only number the repeats, so it gives the clusters. */
export function group(cases: Cases, layout: Layout): Grouping {
  const all = cases.ids.length;
  const shared = [...(layout.cluster === undefined && !layout.independent ? cases.labels.values() : [])]
    .filter(({ values }) => values.length > 0)
    .map((column) => ({
      ...column,
      mayBeCase: column.mayBeCase || isInputName(column.name),
      groups: countGroups(column.values, all),
    }))
    // A column that never varies is a setting of the run, unless it holds one question over and over.
    .filter(({ name, groups }) => groups < all && (groups > 1 || /^(question|query|problem|text)$/i.test(name)))
    .sort((a, b) => a.groups - b.groups);
  const chosen =
    layout.case === undefined ? shared.find(({ name, isField }) => !isField && isCaseName(name)) : undefined;
  chosen?.values.forEach((value, number) => {
    if (value) cases.clusters[number] = value;
  });
  const alone = new Int32Array(all).map((_, number) => number);
  const inputs = cases.inputs.map(plainText);
  return {
    cluster: layout.cluster ?? chosen?.name,
    copies: all - countGroups(inputs, all),
    units: joinUnits(joinUnits(alone, cases.clusters), inputs),
    unused: shared.filter((column) => column !== chosen),
    notes: chosen
      ? [
          `The column ${quoted(chosen.name)} puts the ${all} cases in ${chosen.groups} groups, and is named like a case, so it was taken as --cluster. If the cases are independent, give --cluster none.`,
        ]
      : [],
  };
}

/** A case with no value is a group of its own. */
function countGroups(values: readonly string[], cases: number): number {
  const filled = values.filter(Boolean);
  return new Set(filled).size + cases - filled.length;
}

/** Joins the units of cases that have the same value. */
export function joinUnits(units: Int32Array, values: readonly (string | undefined)[]): Int32Array {
  if (values.length === 0) return units;
  const parents = units.slice();
  const rootOf = (start: number): number => {
    let number = start;
    for (let parent = parents[number] ?? number; parent !== number; parent = parents[number] ?? number) {
      parents[number] = parents[parent] ?? parent;
      number = parent;
    }
    return number;
  };
  const firsts = new Map<string, number>();
  for (const [number, value] of values.entries()) {
    if (!value) continue;
    const first = firsts.get(value);
    if (first === undefined) firsts.set(value, number);
    else {
      const [one, other] = [rootOf(first), rootOf(number)];
      parents[Math.max(one, other)] = Math.min(one, other);
    }
  }
  return parents.map((_, number) => rootOf(number));
}
