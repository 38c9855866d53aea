import { InputError } from "../common/errors.ts";
import { counted, listed } from "../common/text.ts";
import type { Decimal, Rule } from "../protocols/rule.ts";
import type { Question } from "../studies/verdicts/comparison.ts";
import { identicalFiles, lineUp } from "./arms.ts";
import { type Census, census } from "./census.ts";
import { group } from "./grouping.ts";
import { type Judged, judge } from "./judge.ts";
import { match } from "./matching.ts";
import { spreadModuleErrors } from "./modules.ts";
import { isPaired, scaleOf } from "./pairs.ts";
import { readRun } from "./read/read.ts";
import { Cases, type Layout, type ResultArm, type ResultSet } from "./read/run.ts";
import { unclearScore } from "./read/score-names.ts";

interface Request extends Layout {
  rule: Exclude<Rule, { rule: "threshold" }>;
  alpha: Decimal;
  dropErrors: boolean;
}

export interface Analysed extends Judged {
  /** Trials that only one side has, and the first few of their cases. */
  unmatched: { baseline: number; arm: number; cases: string[] };
  /** Cases whose content differs between the arms. They are `paired` only where the user named the case's field. */
  changed: { count: number; cases: string[]; paired: boolean };
  /** The most pairs that one case has. */
  repeats: number;
  /** What the files themselves say about how far the verdict reaches. */
  scope: string[];
}

export interface Analysis {
  exploratory: true;
  baseline: string;
  errors: "fail" | "drop";
  /** What the pairs are clustered by: a column, `input` for copies, or `case` for repeats. */
  cluster: string | null;
  /** How many cases have the input of an earlier one. */
  copies: number;
  comparisons: Analysed[];
  arms: (Census & { name: string; file: string; format: string; score: string })[];
  notes: string[];
}

const casesShown = 5;

/** Judges results that exist already, by the code that judges a study. */
export async function analyze(files: readonly string[], request: Request): Promise<Analysis> {
  const cases = new Cases();
  const runs: ResultSet[] = [];
  for (const file of files) runs.push(await readRun(file, request, cases));
  refuseMisfits(runs, request);
  const { baseline, others } = lineUp(runs, cases, request.baseline);
  const arms = [baseline, ...others];
  spreadModuleErrors(arms, cases);
  const grouping = group(cases, request);
  const scores = scaleOf(arms, request);
  const wanted = (id: string): boolean => request.caseList?.has(id) ?? true;
  const outside = request.caseList ? cases.ids.filter((id) => !wanted(id)) : [];
  // A listed case that no arm has is missing from both.
  for (const id of request.caseList ?? []) cases.number(id, undefined, "");
  const runOf = ({ file }: ResultArm): ResultSet | undefined => runs.find((run) => run.file === file);
  const outcome = runs.find((run) => run.outcome !== undefined)?.outcome ?? (request.better ? "score" : "pass");

  // To name the field that identifies a case is to say that equal values are the same case.
  const trusted = request.case !== undefined;

  const comparisons = others.map((arm): Analysed => {
    const { matches, changed, repeats } = match(baseline, arm, cases, request.caseList, trusted);
    const question: Question = {
      method: 2,
      arm: arm.name,
      against: baseline.name,
      outcome,
      rule: request.rule,
      better: request.better ?? "higher",
      scale: scores.scale,
      range: request.range,
      alpha: request.alpha,
      arms: others.length,
      ceilingImplied: false,
      stopped: false,
      inactive: false,
      seed: "analyze",
    };
    const isClustered = grouping.cluster !== undefined || grouping.copies > 0 || repeats > 1;
    const lone = matches.filter((one) => !isPaired(one) && !one.isChanged);
    const scope = [
      ...new Set([baseline, arm].flatMap((one) => runOf(one)?.scope ?? [])),
      ...(identicalFiles(baseline.file, arm.file)
        ? ["The two files are the same, byte for byte, so this says nothing if one is a copy."]
        : []),
      ...(outside.length > 0
        ? [
            `This covers only the case list, which leaves out ${counted(outside.length, "case")} (${listed(outside, 3)}).`,
          ]
        : []),
    ];
    return {
      ...judge({ question, baseline, arm, matches, cases, grouping, scores, isClustered }, request.dropErrors),
      unmatched: {
        baseline: lone.filter((one) => one.baseline).length,
        arm: lone.filter((one) => one.arm).length,
        cases: [...new Set(lone.map(({ number }) => cases.ids[number] ?? ""))].slice(0, casesShown),
      },
      changed: { count: changed.length, cases: changed.slice(0, casesShown), paired: trusted },
      repeats,
      scope,
    };
  });
  const hasRepeats = comparisons.some(({ repeats }) => repeats > 1);
  return {
    exploratory: true,
    baseline: baseline.name,
    errors: request.dropErrors ? "drop" : "fail",
    cluster: grouping.cluster ?? (grouping.copies > 0 ? "input" : hasRepeats ? "case" : null),
    copies: grouping.copies,
    comparisons,
    arms: arms.map((arm) => ({
      name: arm.name,
      file: arm.file,
      format: runOf(arm)?.format ?? "table",
      score: arm.column ?? runOf(arm)?.outcome ?? outcome,
      ...census(arm, cases, wanted, request.better !== undefined),
    })),
    notes: [...runs.flatMap((run) => run.notes), ...grouping.notes],
  };
}

function refuseMisfits(runs: readonly ResultSet[], { arm, error, pass, better }: Request): void {
  const flag = better ? "--score" : "--pass";
  const [first, second] = runs;
  if ((arm ?? error) !== undefined && runs.every(({ format }) => format !== "table")) {
    const message = `${arm === undefined ? "--error" : "--arm"} names a table's column, and none of these files is a table.`;
    throw new InputError({ code: "usage", message, hint: "Leave it out; --baseline chooses among the arms." });
  }
  const unknown = pass?.find((name) => runs.every(({ unknownScores }) => unknownScores?.includes(name)));
  if (first && unknown !== undefined) {
    const message = `No table has a column ${listed([unknown])}.`;
    throw new InputError({
      code: "no-column",
      at: { file: first.file },
      message,
      hint: `Check the name after ${flag}.`,
    });
  }
  // Files that have the same columns for the same cases are the arms, so their columns are not.
  const [one, other] = [first, second].map((run) => (run?.guessed && run.arms.length > 1 ? run.arms[0] : undefined));
  if (first && one && one.name === other?.name && one.trials.some((trial, number) => trial && other.trials[number])) {
    const names = first.arms.map(({ name }) => name);
    const isNumbered = one.trials.some((trial) => trial?.repeat !== undefined);
    if (!isNumbered) throw unclearScore(first.file, names);
  }
  const measure = ({ outcome = "" }: ResultSet): string =>
    outcome
      .trim()
      .toLowerCase()
      .replace(/^passed$/, "pass");
  const [scored, ...rest] = runs.filter(({ outcome }) => outcome !== undefined);
  const misfit = scored && rest.find((run) => run.format === scored.format && measure(run) !== measure(scored));
  if (scored?.outcome && misfit?.outcome && !pass) {
    throw new InputError({
      code: "scores-differ",
      at: { file: misfit.file },
      message: `The runs are scored differently: ${listed([scored.outcome, misfit.outcome])}.`,
      hint: `If the two measure the same thing, give ${flag} once for each.`,
    });
  }
}
