import { InputError } from "../../workspace/errors.ts";
import { columnKey } from "../../workspace/input/table.ts";
import { type Layout, listed, quoted } from "./run.ts";

/** What each column of a table of results is for, by its position among `names`. */
export interface Columns {
  names: readonly string[];
  /** Undefined where each row is a case of its own. */
  case: number | undefined;
  arm: number | undefined;
  cluster: number | undefined;
  error: number | undefined;
  input: number | undefined;
  /** Together they tell a case's repeats apart. */
  repeats: number[];
  scores: number[];
  /** Each of `scores` is an arm. */
  wide: boolean;
  /** Nothing named `scores`: they are the columns left over, and some may be labels. */
  guessed: boolean;
}

const caseNames = ["case", "id"];
const passNames = ["pass", "passed"];
const repeatNames = ["repeat", "epoch", "trial", "run", "seed", "attempt"];
export const baselineNames = ["baseline", "control"];

export function wantedColumns(layout: Layout): string {
  return `a column named ${quoted(layout.case ?? "case")}`;
}

export function isHeader(keys: readonly string[], layout: Layout): boolean {
  if (keys.length < 2) return false;
  if (layout.case !== undefined) return keys.includes(columnKey(layout.case));
  if (caseNames.some((name) => keys.includes(name))) return true;
  if (layout.arm !== undefined || ["arm", ...passNames].some((name) => keys.includes(name))) return false;
  const arms = layout.baseline === undefined ? baselineNames : [columnKey(layout.baseline)];
  // A row of a long table names the baseline too, beside a score.
  return arms.some((name) => keys.includes(name)) && !keys.some((key) => /^([\d.]+|true|false|fail|yes|no)$/.test(key));
}

export function findColumns(file: string, names: readonly string[], layout: Layout): Columns {
  const keys = names.map(columnKey);
  const usual = (choices: readonly string[]): number | undefined =>
    choices.map((choice) => keys.indexOf(choice)).find((at) => at >= 0);
  const refuse = (message: string, hint: string): never => {
    throw new InputError({
      code: "no-column",
      at: { file },
      message: `${message}; it has ${listed(names, 20)}.`,
      hint,
    });
  };
  const named = (name: string, flag: string): number =>
    usual([columnKey(name)]) ?? refuse(`This table has no column ${quoted(name)}`, `Give ${flag} one of those.`);

  const id = layout.case === undefined ? usual(caseNames) : named(layout.case, "--case");
  const arm = layout.arm === undefined ? usual(["arm"]) : named(layout.arm, "--arm");
  const cluster = layout.cluster === undefined ? undefined : named(layout.cluster, "--cluster");
  const chosen = [...new Set(layout.pass?.map((name) => named(name, "--pass")))];
  const pass = chosen[0] ?? usual(passNames);
  if (arm !== undefined && chosen.length > 1) {
    refuse("This table has a column for the arm, so one column holds the score", "Give --pass once.");
  }
  if (arm !== undefined && pass === undefined) {
    refuse('This table has no column "pass"', "Name the column that holds the score with --pass.");
  }
  const roles = [id, arm, ...(chosen.length > 0 ? chosen : [pass])].filter((at) => at !== undefined);
  if (new Set(roles).size < roles.length) {
    refuse("One column of this table is named for two jobs", "Give --case, --arm and --pass different columns.");
  }

  const free = (at: number | undefined): at is number => at !== undefined && !roles.includes(at);
  const repeats = repeatNames.map((name) => usual([name])).filter(free);
  const [error] = [usual(["error"])].filter(free);
  const [input] = [usual(["input"])].filter(free);
  const taken = [id, cluster, error, input, ...repeats];
  const guessed = pass === undefined;
  const wide = guessed || chosen.length > 1;
  const rest = [...keys.keys()].filter((at) => !taken.includes(at));
  const scores = guessed ? rest : wide ? chosen : [pass];
  return {
    names,
    case: id,
    arm,
    cluster,
    // With an arm to a column, it can't say whose error it was.
    error: wide && scores.length > 1 ? undefined : error,
    input,
    repeats,
    scores,
    wide,
    guessed,
  };
}
