import { InputError } from "../common/errors.ts";
import { counted, listed } from "../common/text.ts";
import type { Decimal, Rule } from "../protocols/rule.ts";
import { holds } from "../studies/verdicts/combine.ts";
import { compare } from "../studies/verdicts/compare.ts";
import type { Comparison, Pair, Question, Reading } from "../studies/verdicts/comparison.ts";
import { type Dominance, dominantCluster } from "../studies/verdicts/dominance.ts";
import { casesToSettle } from "../studies/verdicts/planning.ts";
import { lineUp } from "./arms.ts";
import { type Census, census } from "./census.ts";
import { group } from "./grouping.ts";
import { type MatchedCases, match } from "./matching.ts";
import { readRun } from "./read/read.ts";
import { Cases, type Layout, type Mark, type ResultArm, type ResultSet } from "./read/run.ts";

interface Request extends Layout {
  rule: Exclude<Rule, { rule: "threshold" }>;
  alpha: Decimal;
  dropErrors: boolean;
}

/** Trials that only one side has, and the first few of their cases. */
interface Unmatched {
  baseline: number;
  arm: number;
  cases: string[];
}

export interface Analysed extends Comparison {
  /** Trials without a result, among those that are matched. */
  errors: { baseline: number; arm: number };
  /** Pairs left out for an error, which only `dropErrors` does. */
  dropped: number;
  unmatched: Unmatched;
  /** Cases whose content differs between the arms. They are `paired` only where the user named the case's field. */
  changed: { count: number; cases: string[]; paired: boolean };
  /** The most pairs that one case has. */
  repeats: number;
  /** The answer under the other treatment of errors, where there are any and a pair would be left. */
  errors_otherwise?: Comparison;
  /** The answer if every unmatched trial had gone against the verdict, where that changes it. */
  unmatched_otherwise?: Comparison;
  /** The answer without the gains over a baseline that was cut short by a limit, where that changes it. */
  limits_otherwise?: Comparison;
  dominance?: Dominance;
  /** Independent cases in all, or clusters, that would settle an open question. */
  cases_to_settle: number | null;
}

export interface Analysis {
  exploratory: true;
  baseline: string;
  errors: "fail" | "drop";
  /** What the pairs are clustered by: a column, or each case's repeats. */
  cluster: string | null;
  comparisons: Analysed[];
  arms: (Census & { name: string; file: string; format: string })[];
  notes: string[];
}

const casesContext = 5;

/** Judges results that exist already, by the code that judges a study. */
export async function analyze(files: readonly string[], request: Request): Promise<Analysis> {
  const cases = new Cases();
  const runs: ResultSet[] = [];
  for (const file of files) runs.push(await readRun(file, request, cases));
  refuseMisfits(runs, request);
  const { baseline, others, notes: lineupNotes } = lineUp(runs, cases, request.baseline);
  const { cluster, notes: groupNotes } = group(cases, request);
  const notes = [...runs.flatMap((run) => run.notes), ...lineupNotes, ...groupNotes, ...listNotes(cases, request)];
  const wanted = (id: string): boolean => request.caseList?.has(id) ?? true;

  // To name the field that identifies a case is to say that equal values are the same case.
  const trusted = request.case !== undefined;

  const comparisons = others.map((arm): Analysed => {
    const { matches, changed, repeats, byOrder } = match(baseline, arm, cases, wanted, trusted);
    if (byOrder) notes.push(`${arm.name}: a case that comes more than once is taken as repeated, and paired in order.`);
    const question: Question = {
      arm: arm.name,
      against: baseline.name,
      outcome: runs.find(({ outcome }) => outcome !== undefined)?.outcome ?? "pass",
      rule: request.rule,
      better: "higher",
      scale: "binary",
      alpha: request.alpha,
      arms: others.length,
      ceilingImplied: false,
      stopped: false,
      inactive: false,
      seed: "analyze",
    };
    const clustered = cluster !== undefined || repeats > 1;
    const clusterOf = (number: number): string | undefined =>
      clustered ? (cases.clusters[number] ?? cases.ids[number]) : undefined;
    const judged = judge(question, matches, clusterOf, request.dropErrors);
    const lone = matches.filter((one) => !isPaired(one));
    return {
      ...judged,
      unmatched: {
        baseline: lone.filter((one) => one.baseline).length,
        arm: lone.filter((one) => one.arm).length,
        cases: [...new Set(lone.map(({ number }) => cases.ids[number] ?? ""))].slice(0, casesContext),
      },
      changed: { count: changed.length, cases: changed.slice(0, casesContext), paired: trusted },
      repeats,
    };
  });
  const formatOf = ({ file }: ResultArm): string => runs.find((run) => run.file === file)?.format ?? "table";
  return {
    exploratory: true,
    baseline: baseline.name,
    errors: request.dropErrors ? "drop" : "fail",
    cluster: cluster ?? (comparisons.some(({ repeats }) => repeats > 1) ? "case" : null),
    comparisons,
    arms: [baseline, ...others].map((arm) => ({
      name: arm.name,
      file: arm.file,
      format: formatOf(arm),
      ...census(arm, cases, wanted),
    })),
    notes,
  };
}

const passed: Reading = { value: 1 };
const failed: Reading = { value: 0 };
const readings: Record<Mark, Reading | null> = {
  pass: passed,
  fail: failed,
  error: "crashed",
  limit: "crashed",
  unsubmitted: "crashed",
  fault: null,
  skipped: null,
};

/** Running out of a limit is the subject's own doing, so it is never dropped. */
function isError(mark: Mark | undefined): boolean {
  return mark === "error" || mark === "fault" || mark === "unsubmitted";
}

function isPaired({ baseline, arm }: MatchedCases): boolean {
  return baseline !== undefined && arm !== undefined;
}

function owesToLimit({ baseline, arm }: MatchedCases): boolean {
  return baseline?.mark === "fail" && baseline.reason !== undefined && arm?.mark === "pass";
}

function judge(
  question: Question,
  matches: readonly MatchedCases[],
  clusterOf: (number: number) => string | undefined,
  dropErrors: boolean,
): Omit<Analysed, "unmatched" | "changed" | "repeats"> {
  const pairOf = ({ number, baseline, arm }: MatchedCases, armIsGood = false): Pair => ({
    cluster: clusterOf(number),
    baseline: baseline ? readings[baseline.mark] : armIsGood ? failed : passed,
    arm: arm ? readings[arm.mark] : armIsGood ? passed : failed,
  });
  const isClean = ({ baseline, arm }: MatchedCases): boolean => !isError(baseline?.mark) && !isError(arm?.mark);
  const kept = (drop: boolean): MatchedCases[] => matches.filter((one) => isPaired(one) && (!drop || isClean(one)));
  const pairsIf = (drop: boolean): Pair[] => kept(drop).map((one) => pairOf(one));

  const spoilt = matches.filter((one) => isPaired(one) && !isClean(one));
  const pairs = pairsIf(dropErrors);
  if (pairs.length === 0) {
    throw new InputError({
      code: "no-pairs",
      message: `Every pair of ${question.arm} and ${question.against} has an error, so --drop-errors leaves none.`,
      hint: "Run again without --drop-errors to see the errors.",
    });
  }
  const comparison = compare(question, pairs);
  const otherPairs = spoilt.length > 0 ? pairsIf(!dropErrors) : [];

  const { verdict } = comparison;
  const decided = holds(verdict) || verdict === "harms" || verdict === "does-not-help" || verdict === "too-small";
  const ifTied = (one: MatchedCases): Pair => ({ ...pairOf(one), ...(owesToLimit(one) && { baseline: passed }) });
  const unlimited =
    holds(verdict) && matches.some(owesToLimit) ? compare(question, kept(dropErrors).map(ifTied)) : comparison;
  const lone = decided ? matches.filter((one) => !isPaired(one) && (!dropErrors || isClean(one))) : [];
  const filled = lone.map((one) => pairOf(one, !holds(verdict)));
  const contrary = filled.length > 0 ? compare(question, pairs.concat(filled)) : comparison;

  return {
    ...comparison,
    errors: {
      baseline: spoilt.filter(({ baseline }) => isError(baseline?.mark)).length,
      arm: spoilt.filter(({ arm }) => isError(arm?.mark)).length,
    },
    dropped: dropErrors ? spoilt.length : 0,
    errors_otherwise: otherPairs.length > 0 ? compare(question, otherPairs) : undefined,
    unmatched_otherwise: contrary.verdict === verdict ? undefined : contrary,
    limits_otherwise: unlimited.verdict === verdict ? undefined : unlimited,
    dominance: comparison.clusters === undefined ? undefined : dominantCluster(question, pairs),
    cases_to_settle: casesToSettle(comparison) ?? null,
  };
}

function refuseMisfits(runs: readonly ResultSet[], { arm, pass }: Request): void {
  const logs = runs.filter(({ format }) => format !== "table");
  if (arm !== undefined && logs.length === runs.length) {
    const message = "--arm names a table's column, and none of these files is a table.";
    throw new InputError({ code: "usage", message, hint: "Leave it out; --baseline chooses among the arms." });
  }
  const [first] = logs.filter(({ outcome }) => outcome !== undefined);
  const other = logs.find(
    ({ format, outcome }) => format === first?.format && (outcome ?? first.outcome) !== first.outcome,
  );
  if (first?.outcome && other?.outcome && !pass) {
    throw new InputError({
      code: "scores-differ",
      at: { file: other.file },
      message: `The runs are scored differently: ${listed([first.outcome, other.outcome])}.`,
      hint: "If the two measure the same thing, give --pass once for each.",
    });
  }
}

function listNotes(cases: Cases, { caseList }: Request): string[] {
  if (!caseList) return [];
  const outside = cases.ids.filter((id) => !caseList.has(id));
  const known = new Set(cases.ids);
  const unknown = [...caseList].filter((id) => !known.has(id));
  const some = (ids: readonly string[]): string => `${counted(ids.length, "case")} (${listed(ids, 3)})`;
  return [
    ...(outside.length > 0 ? [`The case list leaves out ${some(outside)}.`] : []),
    ...(unknown.length > 0 ? [`No arm has ${some(unknown)} of the case list.`] : []),
  ];
}
