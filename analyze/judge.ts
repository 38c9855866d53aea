import { InputError } from "../common/errors.ts";
import { mcnemarP } from "../stats/binomial.ts";
import { holds } from "../studies/verdicts/combine.ts";
import { compare } from "../studies/verdicts/compare.ts";
import type { Comparison, Pair, Question, Reason, Verdict } from "../studies/verdicts/comparison.ts";
import { type Dominance, dominantCluster } from "../studies/verdicts/dominance.ts";
import { casesToSettle } from "../studies/verdicts/planning.ts";
import { type Grouping, joinUnits, type UnusedColumn } from "./grouping.ts";
import { groupsDiffer } from "./heterogeneity.ts";
import type { MatchedCases } from "./matching.ts";
import { differenceOf, hasError, isError, isPaired, readingOf, type ScoreScale } from "./pairs.ts";
import type { Cases, ResultArm, ResultTrial } from "./read/run.ts";

/** Why a verdict is withheld from results that the lab did not gather itself. */
export type Guard = "missing-trials" | "dropped-errors" | "unread-errors" | "groups-differ";

export interface Guarded extends Omit<Comparison, "reason"> {
  reason?: Reason | Guard;
  /** The verdict that the pairs gave before a guard withheld it, and the column that the guard turned on. */
  withheld?: { verdict: Verdict; guard: Guard; column?: string };
  /** The answer if every missing trial had gone against the verdict, where that changes it. */
  unmatched_otherwise?: Comparison;
  /** Unused columns that group the cases of a pass, and whether the gain differs between their groups. */
  groups?: { column: string; count: number; differ: boolean }[];
}

export interface Judged extends Guarded {
  /** Trials without a result, among those that are matched. */
  errors: { baseline: number; arm: number };
  /** Pairs left out for an error, which only `--drop-errors` does. */
  dropped: number;
  /** The answer under the other treatment of errors, where there are any and a pair would be left. */
  errors_otherwise?: Guarded;
  /** The answer without the gains over a baseline that was cut short by a limit, where that changes it. */
  limits_otherwise?: Comparison;
  dominance?: Dominance;
  /** Independent cases in all, or clusters, that would settle an open question. */
  cases_to_settle: number | null;
}

/** One arm beside the baseline. */
export interface Contest {
  question: Question;
  baseline: ResultArm;
  arm: ResultArm;
  matches: readonly MatchedCases[];
  cases: Cases;
  grouping: Grouping;
  scores: ScoreScale;
  isClustered: boolean;
}

/** The level of the tests that ask whether errors or gains fall unevenly by more than chance. */
const chance = 0.05;

/** Compares the pairs by the code that judges a study, and withholds a verdict that hangs on what is not known. */
export function judge(contest: Contest, dropErrors: boolean): Judged {
  const { question, matches } = contest;
  const all = matches.filter(isPaired);
  const errored = all.filter(hasError);
  const clean = errored.length > 0 ? all.filter((one) => !hasError(one)) : all;
  const [kept, other] = dropErrors ? [clean, all] : [all, clean];
  if (kept.length === 0) {
    throw new InputError({
      code: "no-pairs",
      message: `Every pair of ${question.arm} and ${question.against} has an error, so --drop-errors leaves none.`,
      hint: "Run again without --drop-errors to see the errors.",
    });
  }
  const pairs = pairsOf(contest, kept);
  const comparison = compare(question, pairs);
  const answer = guarded(contest, kept, comparison, dropErrors);
  const hasOther = errored.length > 0 && other.length > 0;
  return {
    ...answer,
    errors: {
      baseline: errored.filter(({ baseline }) => isError(baseline)).length,
      arm: errored.filter(({ arm }) => isError(arm)).length,
    },
    dropped: dropErrors ? errored.length : 0,
    errors_otherwise: hasOther
      ? guarded(contest, other, compare(question, pairsOf(contest, other)), !dropErrors)
      : undefined,
    limits_otherwise: holds(answer.verdict) ? withoutLimits(contest, kept) : undefined,
    dominance: comparison.clusters === undefined ? undefined : dominantCluster(question, pairs),
    cases_to_settle: answer.withheld ? null : (casesToSettle(comparison) ?? null),
  };
}

/** A side that has no trial goes the arm's way or against it, as `favoursArm` says. */
function pairsOf(contest: Contest, matches: readonly MatchedCases[], favoursArm = false): Pair[] {
  const { cases, grouping, scores, isClustered } = contest;
  const [armFill, baselineFill] = favoursArm ? [scores.best, scores.worst] : [scores.worst, scores.best];
  return matches.map(({ number, baseline, arm }) => {
    const first = grouping.units[number] ?? number;
    return {
      cluster: isClustered ? (cases.clusters[first] ?? cases.ids[first] ?? `unknown case ${first}`) : undefined,
      baseline: baseline ? readingOf(baseline) : baselineFill,
      arm: arm ? readingOf(arm) : armFill,
    };
  });
}

function guarded(
  contest: Contest,
  kept: readonly MatchedCases[],
  comparison: Comparison,
  isDropping: boolean,
): Guarded {
  const { verdict } = comparison;
  const withhold = (guard: Guard, column?: string): Guarded => ({
    ...comparison,
    verdict: "inconclusive",
    reason: guard,
    withheld: { verdict, guard, column },
  });
  if (verdict === "inconclusive") return comparison;
  const contrary = withMissingTrials(contest, kept, verdict, isDropping);
  if (contrary) return { ...withhold("missing-trials"), unmatched_otherwise: contrary };
  if (!holds(verdict)) return comparison;
  if (isDropping && hangsOnDropping(contest)) return withhold("dropped-errors");
  const errorColumn = unreadErrorColumn(contest, kept);
  if (errorColumn !== undefined) return withhold("unread-errors", errorColumn);

  const groups: NonNullable<Guarded["groups"]> = [];
  for (const column of contest.grouping.unused) {
    const differ = gainsDiffer(contest, kept, column);
    const mayCluster = column.mayBeCase || (differ && !isKind(column));
    if (mayCluster && !holdsInGroups(contest, kept, column)) return withhold("groups-differ", column.name);
    const isLarge = column.groups * 2 <= contest.cases.ids.length && !isKind(column);
    if (differ || isLarge) groups.push({ column: column.name, count: column.groups, differ });
  }
  return groups.length > 0 ? { ...comparison, groups } : comparison;
}

/** The answer if the trials that are missing, or not comparable, all went against the verdict; undefined if it stands. */
function withMissingTrials(
  contest: Contest,
  kept: readonly MatchedCases[],
  verdict: Verdict,
  isDropping: boolean,
): Comparison | undefined {
  const missing = contest.matches.filter((one) => !isPaired(one) && !one.isSurplus && !(isDropping && hasError(one)));
  if (missing.length === 0 && !kept.some(({ isChanged }) => isChanged)) return undefined;
  const known = kept.map((one) => (one.isChanged ? { ...one, baseline: undefined, arm: undefined } : one));
  const contrary = compare(contest.question, pairsOf(contest, known.concat(missing), !holds(verdict)));
  return contrary.verdict === verdict ? undefined : contrary;
}

/** An arm that fails to run on its hard cases looks good on the rest. */
function hangsOnDropping(contest: Contest): boolean {
  const all = contest.matches.filter(isPaired);
  const armOnly = all.filter(({ baseline, arm }) => isError(arm) && !isError(baseline)).length;
  const baselineOnly = all.filter(({ baseline, arm }) => isError(baseline) && !isError(arm)).length;
  return mcnemarP(armOnly, baselineOnly) < chance && !holds(compare(contest.question, pairsOf(contest, all)).verdict);
}

/** The name of an unread column whose errors, if they are errors, would undo the pass. */
function unreadErrorColumn(contest: Contest, kept: readonly MatchedCases[]): string | undefined {
  const { baseline, arm } = contest;
  const [column] = [baseline, arm].flatMap(({ suspects }) => suspects?.values().next().value ?? []);
  if (column === undefined) return undefined;
  const asError = ({ suspects }: ResultArm, number: number, trial?: ResultTrial): ResultTrial | undefined =>
    suspects?.has(number) && (trial?.mark === "fail" || trial?.mark === "scored") ? { ...trial, mark: "error" } : trial;
  const supposed = kept.map((one) => ({
    ...one,
    baseline: asError(baseline, one.number, one.baseline),
    arm: asError(arm, one.number, one.arm),
  }));
  return holds(compare(contest.question, pairsOf(contest, supposed)).verdict) ? undefined : column;
}

const sourceName =
  /repo|project|user|customer|session|conversation|thread|document|file|suite|class|source|cluster|group/i;
const answerName = /target|expected|label|answer|gold|truth|output|prediction|response|completion|verdict/i;

/** An answer, or a column of two values, sorts the cases into kinds. Kinds are not a sample of larger units. */
function isKind({ name, groups }: UnusedColumn): boolean {
  return answerName.test(name) || (groups === 2 && !sourceName.test(name));
}

function gainsDiffer(contest: Contest, kept: readonly MatchedCases[], { values }: UnusedColumn): boolean {
  const { units, unused } = contest.grouping;
  const [sums, sizes] = [new Float64Array(units.length), new Float64Array(units.length)];
  for (const { number, baseline, arm } of kept) {
    const unit = units[number];
    if (unit === undefined || !baseline || !arm || baseline.mark === "fault" || arm.mark === "fault") continue;
    sums[unit] =
      (sums[unit] ?? 0) + differenceOf({ baseline: readingOf(baseline), arm: readingOf(arm) }, contest.scores);
    sizes[unit] = (sizes[unit] ?? 0) + 1;
  }
  const used = units.filter((_, unit) => sizes[unit]);
  const numbers = new Map<string | number, number>();
  const groups = used.map((unit) => {
    const value = values[unit] || unit;
    if (!numbers.has(value)) numbers.set(value, numbers.size);
    return numbers.get(value) ?? 0;
  });
  const gains = Float64Array.from(used, (unit) => (sums[unit] ?? 0) / (sizes[unit] ?? 1));
  return groupsDiffer(gains, groups, chance / unused.length);
}

function holdsInGroups(contest: Contest, kept: readonly MatchedCases[], { values }: UnusedColumn): boolean {
  const grouping = { ...contest.grouping, units: joinUnits(contest.grouping.units, values) };
  return holds(compare(contest.question, pairsOf({ ...contest, grouping, isClustered: true }, kept)).verdict);
}

function withoutLimits(contest: Contest, kept: readonly MatchedCases[]): Comparison | undefined {
  const wasCutShort = ({ baseline }: MatchedCases): boolean =>
    (baseline?.mark === "fail" || baseline?.mark === "scored") && baseline.reason !== undefined;
  if (!kept.some(wasCutShort)) return undefined;
  const tied = kept.map((one) => (wasCutShort(one) && !isError(one.arm) ? { ...one, baseline: one.arm } : one));
  const comparison = compare(contest.question, pairsOf(contest, tied));
  return holds(comparison.verdict) ? undefined : comparison;
}
