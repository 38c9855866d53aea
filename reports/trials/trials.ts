import { relative } from "node:path";
import Papa from "papaparse";
import { inputText } from "../../protocols/given.ts";
import { selects } from "../../protocols/labels.ts";
import { armNamed, outcomeNamed, scaleOf } from "../../protocols/lookup.ts";
import { hasOwnValue } from "../../protocols/measures.ts";
import type { Outcome } from "../../protocols/protocol.ts";
import { termsOf } from "../../protocols/rule.ts";
import { storedRun } from "../../studies/record/stored-run.ts";
import { isSuccess, pairAt, readingOf } from "../../studies/schedule/pairs.ts";
import { Plan } from "../../studies/schedule/plan.ts";
import { type CaseRepeat, type StageRun, stageRunsOf, trialAt } from "../../studies/schedule/schedule.ts";
import type { Study } from "../../studies/study.ts";
import type { Reading } from "../../studies/verdicts/comparison.ts";
import { stopText } from "../../trials/stops.ts";

/** A spreadsheet's cell holds 32,767 characters. */
const longestText = 32_000;

export interface TrialRow {
  stage: string;
  case: string;
  repeat: number;
  arm: string;
  attempts: number;
  /** `void` or `faulted` where it has no result. */
  stop: string;
  seconds: number | null;
  /** As measured; a crash has the unfavourable yes or no, and no number. Empty until the stage is decided. */
  outcomes: Record<string, number | null>;
  input: string;
  /** Null until the stage is decided. */
  output: string | null;
  /** What a prompt's model thought before its output. It is not graded. */
  thinking?: string;
  /** Within the lab. It has the whole output, where `output` is cut. */
  output_file: string | null;
  /** The subject's model calls, within the lab. */
  calls_file: string | null;
  /** What the subject changed in its folder, within the lab. */
  diff_file?: string;
  error: string | null;
}

interface Disagreement {
  outcome: string;
  result: "gained" | "lost";
  baseline: TrialRow;
  arm: TrialRow;
}

/** A trial that counts against a threshold. */
interface Shortfall {
  outcome: string;
  arm: TrialRow;
}

export interface Trials {
  trials: TrialRow[];
  disagreements: Disagreement[];
  shortfalls: Shortfall[];
  /** Each pair once, with the first deciding outcome that neither arm met. */
  bothFailed: Notable[];
  /** The stage that is still running. */
  withheld: string | null;
}

/**
 * Every trial that counts, or those of the case `only`, in schedule order, and those that a reader should look at.
 * Without `outputs` it opens no file.
 */
export function trialsOf(study: Study, { outputs = true, only }: { outputs?: boolean; only?: string } = {}): Trials {
  const bothFailed = new Map<TrialRow, Notable>();
  const shortfalls: Shortfall[] = [];
  const trials: TrialRow[] = [];
  const disagreements: Disagreement[] = [];
  let withheld: string | null = null;
  for (const stageRun of stageRunsOf(study)) {
    const { protocol, stage, state, tested } = stageRun;
    const isShown = Boolean(state.decision ?? study.state.end);
    if (!isShown) withheld = stage.id;
    const plan = new Plan(stageRun);
    const rows = new Map<CaseRepeat, Map<string, TrialRow>>();
    for (const { caseRepeats, arm } of plan.jobs()) {
      for (const caseRepeat of caseRepeats.filter((each) => trialAt(stageRun, each, arm))) {
        if (only !== undefined && caseRepeat.item.id !== only) continue;
        const row = rowOf(study, stageRun, caseRepeat, arm, isShown, outputs);
        rows.set(caseRepeat, (rows.get(caseRepeat) ?? new Map()).set(arm, row));
        trials.push(row);
      }
    }
    for (const name of isShown ? tested : []) {
      const against = armNamed(protocol, name).against ?? name;
      for (const { rule, outcome: named } of stage.screen ? [] : stage.decide) {
        const outcome = outcomeNamed(protocol, named);
        for (const caseRepeat of plan.caseRepeatsOf(name).filter(({ item }) => selects(outcome, item))) {
          const [baseline, arm] = [against, name].map((side) => rows.get(caseRepeat)?.get(side));
          const pair = pairAt(stageRun, caseRepeat, name, outcome);
          if (!arm || pair.arm === null) continue;
          if (!termsOf(rule).compares && fallsShort(pair.arm, outcome, Number(termsOf(rule).bar))) {
            shortfalls.push({ outcome: outcome.name, arm });
          }
          const gain = pair.baseline ? gainOf(pair.arm, pair.baseline, outcome) : 0;
          if (!baseline) continue;
          if (gain === 0) {
            const hasFailed = pair.baseline && scaleOf(outcome) === "binary" && !isSuccess(pair.arm, outcome);
            if (hasFailed && termsOf(rule).compares && !bothFailed.has(arm)) {
              bothFailed.set(arm, { outcome: outcome.name, result: "both failed", baseline, arm });
            }
            continue;
          }
          disagreements.push({ outcome: outcome.name, result: gain > 0 ? "gained" : "lost", baseline, arm });
        }
      }
    }
  }
  return { trials, disagreements, shortfalls, bothFailed: [...bothFailed.values()], withheld };
}

/** A pair whose arms disagree or both failed, or a trial that falls short of a threshold. */
export interface Notable {
  result: "lost" | "short" | "gained" | "both failed";
  outcome: string;
  baseline?: TrialRow;
  arm: TrialRow;
}

/** Losses first: they are what a reader most needs to see. */
export function notablesOf({ disagreements, shortfalls }: Trials): Notable[] {
  return [
    ...disagreements.filter(({ result }) => result === "lost"),
    ...shortfalls.map((each): Notable => ({ ...each, result: "short" })),
    ...disagreements.filter(({ result }) => result === "gained"),
  ];
}

function valueIn(reading: Reading | null, outcome: Outcome): number | null {
  if (reading === null) return null;
  if (typeof reading === "object") return reading.per === 0 ? null : reading.value / (reading.per ?? 1);
  return scaleOf(outcome) === "binary" ? Number(outcome.better === "lower") : null;
}

/** Above zero where the arm did better. Ratios are cross-multiplied, so a cost with no success is the worse. */
function gainOf(arm: Reading, baseline: Reading, outcome: Outcome): number {
  if (scaleOf(outcome) === "binary") return Number(isSuccess(arm, outcome)) - Number(isSuccess(baseline, outcome));
  if (typeof arm === "string" || typeof baseline === "string")
    return Number(typeof baseline === "string") - Number(typeof arm === "string");
  const difference = arm.value * (baseline.per ?? 1) - baseline.value * (arm.per ?? 1);
  return outcome.better === "higher" ? difference : -difference;
}

function fallsShort(reading: Reading, outcome: Outcome, target: number): boolean {
  if (scaleOf(outcome) === "binary") return !isSuccess(reading, outcome);
  return gainOf(reading, { value: target }, outcome) < 0;
}

function rowOf(
  study: Study,
  stageRun: StageRun,
  caseRepeat: CaseRepeat,
  arm: string,
  isShown: boolean,
  isRead: boolean,
): TrialRow {
  const { item, repeat } = caseRepeat;
  const trial = trialAt(stageRun, caseRepeat, arm);
  const { run, fault } = trial ?? {};
  const hasResult = trial?.settled && !trial.void;
  const measured = isShown ? stageRun.protocol.outcomes.filter((outcome) => selects(outcome, item)) : [];
  const output = isShown ? run?.output : undefined;
  const isPrompt = armNamed(stageRun.protocol, arm).subject.prompt !== undefined;
  return {
    stage: stageRun.stage.id,
    case: item.id,
    repeat,
    arm,
    attempts: trial?.attempts ?? 0,
    stop: hasResult && run ? stopText(run) : trial?.void ? "void" : fault ? "faulted" : "unfinished",
    seconds: isShown ? (run?.seconds ?? null) : null,
    outcomes: Object.fromEntries(
      measured.map((outcome) => [
        outcome.name,
        hasOwnValue(stageRun.protocol, arm, outcome) ? valueIn(readingOf(trial, outcome), outcome) : null,
      ]),
    ),
    input: inputText(item),
    output: output && isRead ? study.outputs.read(output, "A trial's output").toString("utf8", 0, longestText) : null,
    thinking:
      isPrompt && run && output && isRead
        ? storedRun(study, run).calls.at(-1)?.thinking?.slice(0, longestText)
        : undefined,
    output_file: output ? relative(study.lab, study.outputs.path(output)) : null,
    calls_file: output && run?.models ? relative(study.lab, study.outputs.path(run.models.calls)) : null,
    diff_file: output && run?.diff ? relative(study.lab, study.outputs.path(run.diff)) : undefined,
    error: (hasResult ? run?.error : fault?.message) ?? null,
  };
}

/** A cell that a spreadsheet would take for a formula gets an apostrophe before it. */
export function trialsCsv({ protocol }: Study, trials: readonly TrialRow[]): string {
  const before = ["stage", "case", "repeat", "arm", "attempts", "stop", "seconds"] as const;
  const thinking = trials.some((row) => row.thinking) ? (["thinking"] as const) : [];
  const diff = trials.some((row) => row.diff_file) ? (["diff_file"] as const) : [];
  const after = ["input", "output", "output_file", "calls_file", "error", ...thinking, ...diff] as const;
  const names = protocol.outcomes.map(({ name }) => name);
  const taken: string[] = [...before, ...after];
  const fields = [
    ...before,
    ...names.map((name) => (taken.includes(name.toLowerCase()) ? `outcome ${name}` : name)),
    ...after,
  ];
  const data = trials.map((row) => [
    ...before.map((key) => row[key]),
    ...names.map((name) => (Object.hasOwn(row.outcomes, name) ? row.outcomes[name] : null)),
    ...after.map((key) => row[key]),
  ]);
  return Papa.unparse({ fields, data }, { escapeFormulae: /^\s*[=+\-@]|^[\t\r]/, newline: "\n" });
}
