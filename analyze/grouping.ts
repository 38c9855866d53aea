import { quoted } from "../common/text.ts";
import { isCaseName } from "./read/columns.ts";
import type { Cases, Layout } from "./read/run.ts";

const notesContext = 3;

/**
 * Finds the unused columns that cases share. One that is named like a case shows that the ids only number the repeats,
 * so it becomes the `cluster` of `cases`, unless the user has said what a case or a cluster is.
 */
export function group(cases: Cases, layout: Layout): { cluster: string | undefined; notes: string[] } {
  if (layout.cluster !== undefined) return { cluster: layout.cluster, notes: [] };
  const all = cases.ids.length;
  const labels = [...cases.labels.values()];
  const shared = labels
    .filter(({ values }) => values.length > 0)
    .map(({ name, values }) => ({ name, values, groups: new Set(cases.ids.map((_, at) => values[at] || at)).size }))
    .filter(({ name, groups }) => groups > 1 && (isCaseName(name) ? groups < all : groups * 2 <= all))
    .sort((a, b) => a.groups - b.groups);
  const chosen = layout.case === undefined ? shared.find(({ name }) => isCaseName(name)) : undefined;
  chosen?.values.forEach((value, number) => {
    if (value) cases.clusters[number] = value;
  });
  const notes = (chosen ? [chosen] : shared.slice(0, notesContext)).map(({ name, groups }) => {
    const seen = `The column ${quoted(name)} puts the ${all} cases in ${groups} groups`;
    return chosen
      ? `${seen}, and is named like a case, so it was taken as --cluster. If the cases are independent, name their column with --case.`
      : `${seen}, and was not used. If a group's cases are repeats or not independent, the result is too sure: give --cluster ${quoted(name)}.`;
  });
  const crossed = labels
    .filter(({ name, varies }) => varies && layout.case === undefined && isCaseName(name))
    .map(({ name }) => `Rows taken as one case differ in ${quoted(name)}. If that column is the case, give --case.`);
  return { cluster: chosen?.name, notes: [...notes, ...crossed] };
}
