import { InputError } from "../../common/errors.ts";
import { listed, quoted } from "../../common/text.ts";
import { columnKey } from "../../input/table.ts";
import type { Layout } from "./run.ts";

/** What each column of a table of results is for, by its position among `names`. */
export interface ResultColumns {
  names: readonly string[];
  /** Undefined where each row is a case of its own. */
  case: number | undefined;
  arm: number | undefined;
  cluster: number | undefined;
  error: number | undefined;
  status: number | undefined;
  input: number | undefined;
  /** Together they tell a case's repeats apart. */
  repeats: number[];
  scores: number[];
  /** Columns with no job, and those that are only guessed to be `scores`. */
  spare: number[];
  /** Each of `scores` is an arm. */
  wide: boolean;
  /** Nothing named `scores`: they are the columns left over, and some may be labels. */
  guessed: boolean;
}

const caseNames = ["case", "id"];
/** A bare "test" or "prompt" is as often an arm. */
const otherCaseNames =
  /^(?:(task|question|problem|instance|sample|example|item|scenario|query|test[ _-]?case|case)(?:[ _-]?(?:id|name))?|(test|prompt|doc)[ _-]?id|(test)[ _-]?name)$/;
const passNames = ["pass", "passed"];
const repeatNames = ["repeat", "epoch", "trial", "run", "seed", "attempt"];
export const baselineNames = ["baseline", "control"];

export function isCaseName(name: string): boolean {
  return otherCaseNames.test(columnKey(name));
}

/** The columns that may be the case, best first: one for each noun, and `task_id` rather than `task`. */
function caseKeys(keys: readonly string[], layout: Layout): string[] {
  const plain = caseNames.find((name) => keys.includes(name));
  if (plain) return [plain];
  const given = [layout.arm ?? [], layout.baseline ?? [], layout.pass ?? []].flat().map(columnKey);
  const nouns = new Map<string, string>();
  for (const key of keys) {
    const noun = otherCaseNames.exec(key)?.slice(1).find(Boolean);
    if (noun && !given.includes(key) && (!nouns.has(noun) || key.endsWith("id"))) nouns.set(noun, key);
  }
  const found = [...nouns.values()];
  return found.length > 1 ? found.filter((key) => key !== columnKey(layout.cluster ?? "")) : found;
}

export function wantedColumns(layout: Layout): string {
  return `a column named ${quoted(layout.case ?? "case")}`;
}

export function isHeader(keys: readonly string[], layout: Layout): boolean {
  if (keys.length < 2) return false;
  if (layout.case !== undefined) return keys.includes(columnKey(layout.case));
  if (caseKeys(keys, layout).length > 0) return true;
  if (layout.arm !== undefined || ["arm", ...passNames].some((name) => keys.includes(name))) return false;
  const arms = layout.baseline === undefined ? baselineNames : [columnKey(layout.baseline)];
  // A row of a long table names the baseline too, beside a score.
  return arms.some((name) => keys.includes(name)) && !keys.some((key) => /^([\d.]+|true|false|fail|yes|no)$/.test(key));
}

export function findColumns(file: string, names: readonly string[], layout: Layout): ResultColumns {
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

  const candidates = caseKeys(keys, layout);
  if (layout.case === undefined && candidates.length > 1) {
    const hint = "Name the one that is with --case, and one that groups the cases with --cluster.";
    refuse(`Any of ${listed(candidates)} could be this table's case`, hint);
  }
  const id = layout.case === undefined ? usual(candidates) : named(layout.case, "--case");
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
  const left = [...keys.keys()].filter((at) => free(at) && !taken.includes(at));
  // In a file of one arm, "status" may be the score itself.
  const [status] = guessed && left.length < 3 ? [] : [usual(["status"])].filter(free);
  const rest = left.filter((at) => at !== status);
  const mayBeArm = (at: number): boolean =>
    !isCaseName(keys[at] ?? "") || keys[at] === columnKey(layout.baseline ?? "");
  const scores = guessed ? rest.filter(mayBeArm) : wide ? chosen : [pass];
  return {
    names,
    case: id,
    arm,
    cluster,
    error,
    status,
    input,
    repeats,
    scores,
    spare: rest,
    wide,
    guessed,
  };
}
