import { columnKey } from "../../input/table.ts";
import { isPassName, namesHarm, unclearScore } from "./score-names.ts";

/** The names of a table's columns. In JSON, an object's fields are columns too, with names such as `usage.cost`. */
export interface Header {
  names: readonly string[];
  /** The positions of the columns that hold objects. */
  objects: ReadonlySet<number>;
  /** The positions of the columns that lie inside an object. */
  nested: ReadonlySet<number>;
}

/** The columns that hold scores. */
export interface ScoreColumns {
  columns: number[];
  /** Where there are several columns, the arm of each. */
  arms: string[];
  /** What they measure, if their names say. */
  outcome: string | undefined;
}

function plainColumns({ names, objects }: Header, test: (key: string, at: number) => boolean): number[] {
  return [...names.keys()].filter((at) => !objects.has(at) && test(columnKey(names[at] ?? ""), at));
}

/** The column of this name; or else each `ARM.name`; or else each `name.ARM`. */
export function columnsNamed(header: Header, name: string): number[] {
  const wanted = columnKey(name);
  const tests = [
    (key: string) => key === wanted,
    (key: string) => key.endsWith(`.${wanted}`),
    (key: string, at: number) => header.nested.has(at) && key.startsWith(`${wanted}.`),
  ];
  return tests.map((test) => plainColumns(header, test)).find((found) => found.length > 0) ?? [];
}

/** The columns whose names say that they hold passes, such as `pass`, or `small.correct` and `large.correct`. */
export function passColumns(file: string, header: Header, baselines: readonly string[]): number[] {
  const [plain] = ["pass", "passed"].flatMap((name) => plainColumns(header, (key) => key === name));
  if (plain !== undefined) return [plain];
  if (plainColumns(header, (key) => baselines.includes(key) || isPassName(key)).length > 0) return [];
  const byLast = plainColumns(header, (key) => isPassName(key.split(".").at(-1) ?? ""));
  const byParent = plainColumns(header, (key, at) => header.nested.has(at) && isPassName(key.split(".").at(-2) ?? ""));
  const found = byLast.length > 0 ? byLast : byParent;
  const names = found.map((at) => header.names[at] ?? "");
  const isUnclear = names.length > 1 && scoreColumns(header, found, true).outcome === undefined;
  if (isUnclear || (names.length > 0 && names.every(namesHarm))) throw unclearScore(file, names);
  return found;
}

/** Where names are paths, what they share is the outcome and the rest is the arm. In `gpt-4.1` the dot is no path. */
export function scoreColumns({ names, nested }: Header, columns: number[], arePaths: boolean): ScoreColumns {
  const own = columns.map((at) => names[at] ?? "");
  if (own.length === 1) return { columns, arms: [], outcome: own[0] };
  if (!arePaths && !columns.every((at) => nested.has(at))) return { columns, arms: own, outcome: undefined };
  const paths = own.map((name) => name.split("."));
  const share = (at: number): boolean =>
    paths.length > 0 && paths.every((path) => path.length > 1 && path.at(at) === paths[0]?.at(at));
  const shared: string[] = [];
  // Only a part that starts like a name is taken off the end: `gpt-4.1.pass` and `gpt-5.1.pass` keep their `.1`.
  while (share(-1) && /^\D/.test(paths[0]?.at(-1) ?? "")) shared.unshift(paths.map((path) => path.pop())[0] ?? "");
  const parents: string[] = [];
  while (shared.length === 0 && share(0)) parents.push(paths.map((path) => path.shift())[0] ?? "");
  return {
    columns,
    arms: paths.map((path) => path.join(".")),
    outcome: [...parents, ...shared].join(".") || undefined,
  };
}
