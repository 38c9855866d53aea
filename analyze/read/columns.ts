import { InputError } from "../../common/errors.ts";
import { listed, quoted } from "../../common/text.ts";
import { columnKey } from "../../input/table.ts";
import type { Layout } from "./run.ts";
import { columnsNamed, type Header, passColumns, scoreColumns } from "./score-columns.ts";
import { unclearScore } from "./score-names.ts";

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
  /** Together they say what a case was, and must agree between the arms. */
  content: number[];
  scores: number[];
  /** Where the table is `wide`, the arm of each of `scores`. */
  arms: string[];
  outcome: string | undefined;
  /** The scores that the user named and this table lacks. */
  unknownScores: string[];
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
const baselineNames = ["baseline", "control"];

/** The names that the baseline may have, in lower case. */
export function baselineKeys({ baseline }: Pick<Layout, "baseline">): string[] {
  return baseline === undefined ? baselineNames : [columnKey(baseline)];
}

/** Whether a column of this name may hold the text that the subject was given. */
export function isInputName(name: string): boolean {
  return /^(input|prompt|question|query|problem|instruction|text|message)$/.test(columnKey(name));
}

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
  const arms = baselineKeys(layout);
  // A row of a long table names the baseline too, beside a score.
  return arms.some((name) => keys.includes(name)) && !keys.some((key) => /^([\d.]+|true|false|fail|yes|no)$/.test(key));
}

export function findColumns(file: string, header: Header, layout: Layout): ResultColumns {
  const { names, objects, nested } = header;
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
  const flag = layout.better ? "--score" : "--pass";
  const { pass: asked = [] } = layout;
  const unknownScores = asked.filter((name) => columnsNamed(header, name).length === 0);
  if (asked[0] !== undefined && unknownScores.length === asked.length) {
    refuse(`This table has no column ${quoted(asked[0])}`, `Give ${flag} one of those.`);
  }
  const chosen = scoreColumns(
    header,
    layout.pass
      ? [...new Set(asked.flatMap((name) => columnsNamed(header, name)))]
      : passColumns(file, header, baselineKeys(layout)),
    !asked.some((name) => keys.includes(columnKey(name))),
  );
  const guessed = chosen.columns.length === 0;
  if (!guessed && !layout.pass && layout.better === "lower") throw unclearScore(file, names);
  if (arm !== undefined && chosen.columns.length > 1) {
    const hint = `Give ${flag} once, with the whole name of one column.`;
    refuse("This table has a column for the arm, so one column holds the score", hint);
  }
  if (arm !== undefined && guessed) {
    const hint = "Name the column that holds the score: with --pass if 1 is a pass, or with --score and --better.";
    refuse('This table has no column "pass"', hint);
  }
  const roles = [id, arm, ...chosen.columns].filter((at) => at !== undefined);
  if (new Set(roles).size < roles.length) {
    refuse("One column of this table is named for two jobs", `Give --case, --arm and ${flag} different columns.`);
  }

  const free = (at: number | undefined): at is number => at !== undefined && !roles.includes(at);
  const repeats = repeatNames.map((name) => usual([name])).filter(free);
  const readsErrors = layout.error !== "none";
  const [error] = [layout.error && readsErrors ? named(layout.error, "--error") : usual(["error"])].filter(free);
  const [input] = [usual(["input"])].filter(free);
  const taken = [id, cluster, error, input, ...repeats];
  const wide = guessed || chosen.columns.length > 1;
  const left = [...keys.keys()].filter((at) => free(at) && !taken.includes(at) && !objects.has(at));
  // In a file of one arm, "status" may be the score itself.
  const [status] = guessed && left.length < 3 ? [] : [usual(["status"])].filter(free);
  const spare = left.filter((at) => at !== status);
  const isLikeCase = (at: number): boolean =>
    isCaseName(keys[at] ?? "") && keys[at] !== columnKey(layout.baseline ?? "");
  const scores = guessed ? spare.filter((at) => !isLikeCase(at) && !nested.has(at)) : chosen.columns;
  const inside = spare.filter((at) => nested.has(at)).map((at) => names[at] ?? "");
  if (scores.length === 0 && inside.length > 0) throw unclearScore(file, inside);
  // Two arms' rows are not of one case if they have different questions, whatever their ids.
  const content = [input, ...(wide || layout.case !== undefined ? [] : spare.filter(isLikeCase))].filter(free);
  return {
    names,
    case: id,
    arm,
    cluster,
    error: readsErrors ? error : undefined,
    status: readsErrors ? status : undefined,
    input,
    repeats,
    content,
    scores,
    arms: guessed ? scores.map((at) => names[at] ?? "") : chosen.arms,
    outcome: chosen.outcome,
    unknownScores,
    spare,
    wide,
    guessed,
  };
}
