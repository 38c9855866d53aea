import { InputError } from "../../common/errors.ts";
import { quoted } from "../../common/text.ts";
import type { Better, Decimal } from "../../protocols/rule.ts";

/** What the user said about how to read the files. */
export interface Layout {
  case?: string;
  arm?: string;
  /** The score to judge. Several are a table's columns, one an arm. */
  pass?: readonly string[];
  cluster?: string;
  /** The user says that no column groups the cases. */
  independent?: boolean;
  /** The column that reports errors, or `none`. */
  error?: string;
  /** With this, scores are judged as they are. Without it, each is a pass or a fail. */
  better?: Better;
  /** The least and the most that a score can be. */
  range?: readonly [Decimal, Decimal];
  /** The least score that passes. Without it a score must be 0 or 1. */
  passAt?: number;
  baseline?: string;
  /** The only cases to judge. */
  caseList?: ReadonlySet<string>;
}

/**
 * How a trial ended. A `scored` trial has a value, in place of a pass or a fail. `error` may be anyone's doing, `limit`
 * is the subject's and `fault` the apparatus's; none of them has a score. `unsubmitted` is an error only where the
 * other arm tried the case. `skipped` is no trial at all.
 */
export type Mark = "pass" | "fail" | "scored" | "error" | "limit" | "fault" | "unsubmitted" | "skipped";

export interface ResultTrial {
  mark: Mark;
  value: number | undefined;
  /** What went wrong. On a trial that has a score, the limit that it reached. */
  reason: string | undefined;
  repeat: string | undefined;
  /** What the case was, to tell when one id names two things. */
  content: string | undefined;
  line: number | undefined;
  /** The same arm's trial of this case before this one. A chain is far smaller than a list for each case. */
  earlier: ResultTrial | undefined;
}

export interface ResultArm {
  name: string;
  file: string;
  /** The last trial of each case, by the case's number. */
  trials: (ResultTrial | undefined)[];
  /** In a table with one column an arm, its column. */
  column?: string;
  /** How many trials its run planned and never reached, where the run does not say which. */
  unreached?: number;
  /** The cases in whose rows an unread column reports an error, with that column's name. */
  suspects?: Map<number, string>;
  /** Test modules that failed to load, each with the number of the case that reports it. */
  brokenModules?: { name: string; number: number; reason: string }[];
}

/** A column that has no job, and its value for each case. It has none once it `varies` within a case. */
export interface Label {
  name: string;
  values: string[];
  varies: boolean;
  /** It is a field of another tool's log, whose own ids are known to name the cases. */
  isField?: boolean;
  /** Cases with the same value may well be one case. */
  mayBeCase?: boolean;
}

export function label(column: Label, number: number, value: string): void {
  if (column.varies) return;
  while (column.values.length <= number) column.values.push("");
  const known = column.values[number];
  if (!known) column.values[number] = value;
  else if (value && value !== known) Object.assign(column, { values: [], varies: true });
}

/** The cases of all the files, numbered in the order met. */
export class Cases {
  readonly ids: string[] = [];
  readonly clusters: string[] = [];
  /** What each case gave its subject, where that is known. */
  readonly inputs: string[] = [];
  readonly labels = new Map<string, Label>();
  readonly #numbers = new Map<string, number>();

  column(name: string): Label {
    const column = this.labels.get(name.toLowerCase()) ?? { name, values: [], varies: false };
    this.labels.set(name.toLowerCase(), column);
    return column;
  }

  noteInput(number: number, input: string | undefined): void {
    if (!input) return;
    while (this.inputs.length <= number) this.inputs.push("");
    this.inputs[number] ||= input;
  }

  number(id: string, cluster: string | undefined, file: string, line?: number): number {
    const number = this.#numbers.get(id) ?? this.ids.push(id) - 1;
    if (number === this.#numbers.size) this.#numbers.set(id, number);
    if (cluster === undefined) return number;
    const known = this.clusters[number] ?? cluster;
    if (cluster === "" || cluster !== known) {
      throw new InputError({
        code: "bad-cluster",
        at: { file, line },
        message: `Case ${quoted(id)} ${cluster ? `is in two clusters, ${quoted(known)} and ${quoted(cluster)}` : "has no cluster"}.`,
        hint: "Give each case one cluster, such as its repository or conversation. Repeats need no --cluster.",
      });
    }
    this.clusters[number] = known;
    return number;
  }
}

/** What one file or folder holds. */
export interface ResultTable {
  /** The score that was read; undefined where the format has only one. */
  outcome?: string;
  arms: ResultArm[];
  /** Its arms' names are the user's own, so one name in two files is one arm. */
  named?: boolean;
  /** Nothing named its scores: they are the columns that were left over. */
  guessed?: boolean;
  /** The scores that the user named and this table lacks. */
  unknownScores?: string[];
  /** For a run of one arm: what might tell it from other runs, best first. */
  traits: Record<string, string>;
  /** The tool's own id for the run. */
  id?: string;
  notes: string[];
  /** A sentence that narrows any verdict on this run. */
  scope?: string;
}

/** One file or folder that the user named. */
export interface ResultSet extends ResultTable {
  file: string;
  format: string;
}

const bareTrials: Partial<Record<Mark, ResultTrial>> = {};

/** A trial of which only the end is known. One object serves for all, which halves a large table's memory. */
export function bareTrial(mark: Mark): ResultTrial {
  bareTrials[mark] ??= {
    mark,
    value: undefined,
    reason: undefined,
    repeat: undefined,
    content: undefined,
    line: undefined,
    earlier: undefined,
  };
  return bareTrials[mark];
}

export function add(arm: ResultArm, number: number, trial: ResultTrial): void {
  // Filled in, because an array with wide gaps becomes a slow dictionary.
  while (arm.trials.length < number) arm.trials.push(undefined);
  const earlier = arm.trials[number];
  const isBare = !earlier && (trial.value ?? trial.reason ?? trial.repeat ?? trial.content) === undefined;
  arm.trials[number] = isBare ? bareTrial(trial.mark) : trial;
  if (!isBare) trial.earlier = earlier;
}

/** An arm's trials of one case, first to last. */
export function repeatsOf(last: ResultTrial | undefined): ResultTrial[] {
  if (last && !last.earlier) return [last];
  const trials: ResultTrial[] = [];
  for (let trial = last; trial; trial = trial.earlier) trials.push(trial);
  return trials.reverse();
}

/** An accent may be one character or two, by the system that wrote it. */
export function composed(text: string): string {
  return /\P{ASCII}/u.test(text) ? text.normalize() : text;
}
