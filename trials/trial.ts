import type { Call } from "../models/call.ts";
import { fill } from "../protocols/labels.ts";
import { judgesOf } from "../protocols/measures.ts";
import { type Case, emptySubject, type Judge, type Measure, type Subject } from "../protocols/protocol.ts";
import { type Apparatus, Interruption } from "./apparatus.ts";
import { excerpt } from "./command.ts";
import { Fault } from "./fault.ts";
import { runGrader } from "./graders/command.ts";
import { type Evidence, grade } from "./graders/grade.ts";
import { Site } from "./site.ts";
import { type Run, runSubject } from "./subject.ts";

export type Values = Record<string, number | null>;

/** One case in one arm, and who is told what came of it. */
export interface Trial {
  item: Case;
  seed: number;
  /** From 1. A judge that is asked again gets another seed, or it would only repeat itself. */
  attempt: number;
  measures: ReadonlyMap<string, Measure>;
  ran(run: Run): void;
  /** The calls of a run that has no result: they are the evidence for its fault. */
  spoilt?(calls: readonly Call[]): void;
  /** `partial`: a judge is still to come. `remark`: the error text of a `run` grader that said no. */
  graded(values: Values, partial: boolean, remark?: string): void;
  /** A judge's calls, whether or not they gave an answer. */
  judged(calls: readonly Call[]): void;
}

const isJudged = (measure: Measure): boolean => judgesOf(measure).length > 0;

/**
 * Runs trials in order at one site, and grades each on what it left. There is one trial, unless they are a sequence.
 * Returns the runs that a judge must still see. Throws a `Fault` or an `Interruption`.
 */
export async function runTrials(
  apparatus: Apparatus,
  subject: Subject,
  trials: readonly Trial[],
): Promise<Map<Trial, Run>> {
  const runAll = async (site?: Site): Promise<Map<Trial, Run>> => {
    const toJudge = new Map<Trial, Run>();
    for (const trial of trials) {
      const run = await runOne(apparatus, subject, trial, site);
      const measures = [...trial.measures];
      if (run.stop !== "completed") continue;
      const own = measures.filter(([, measure]) => !isJudged(measure));
      const evidence = evidenceOf(apparatus, trial, { ...run, ...run.clear }, site);
      const values = await gradeAll(own, evidence);
      trial.graded(values, own.length < measures.length, evidence.remarks.at(-1));
      if (own.length < measures.length) toJudge.set(trial, run);
    }
    return toJudge;
  };
  const [first] = trials;
  if (!first || subject.prompt !== undefined) return runAll();
  return Site.with(apparatus, { subject, workspace: first.item.workspace, seed: first.seed }, runAll);
}

async function runOne(apparatus: Apparatus, subject: Subject, trial: Trial, site: Site | undefined): Promise<Run> {
  const calls: Call[] = [];
  const suspension = watchSuspension();
  try {
    const given = { input: trial.item.input, seed: trial.seed };
    const run = await runSubject(apparatus, subject, given, site, (made) => calls.push(...made));
    if (run.stderrCut && run.stop === "completed" && [...trial.measures.values()].some(readsStderr)) {
      run.stop = "output-limit";
    }
    // While the runner stands still, its clock runs on and nobody reads the subject's pipes.
    const stood = suspension();
    const isTimed = run.stop === "out-of-time" || [...trial.measures.values()].some(({ kind }) => kind === "seconds");
    if (isTimed && stood > Math.max(2, run.seconds / 10)) {
      throw new Fault(
        "sandbox-failed",
        `The runner was suspended for ${stood.toFixed(0)} s, which the trial's time includes.`,
      );
    }
    trial.ran(run);
    return run;
  } catch (error) {
    if (calls.length > 0) trial.spoilt?.(calls);
    suspension();
    throw error;
  }
}

/** Grades what needs a judge. It needs no site, so a stored output can be judged again. */
export async function judgeTrial(apparatus: Apparatus, trial: Trial, run: Evidence["run"]): Promise<void> {
  const judged = [...trial.measures].filter(([, measure]) => isJudged(measure));
  trial.graded(await gradeAll(judged, evidenceOf(apparatus, trial, run)), false);
}

function readsStderr(measure: Measure): boolean {
  return measure.kind === "tests" && measure.tests.some(({ kind }) => kind === "stderr");
}

async function gradeAll(measures: readonly [string, Measure][], evidence: Evidence): Promise<Values> {
  const values: Values = {};
  for (const [key, measure] of measures) values[key] = await grade(measure, evidence);
  return values;
}

function evidenceOf(
  apparatus: Apparatus,
  trial: Trial,
  run: Evidence["run"],
  site?: Site,
): Evidence & { remarks: string[] } {
  const { item, seed } = trial;
  const remarks: string[] = [];
  return {
    remarks,
    item,
    run,
    judge: (judge) =>
      askJudge(
        apparatus,
        judge,
        { item, seed: seed ^ (trial.attempt - 1), output: run.output.toString() },
        trial.judged,
      ),
    grader(kind, grader) {
      const use = async (at: Site): Promise<number> => {
        const { value, stderr } = await runGrader(apparatus, at, kind, grader, item, run.output.toString());
        if (kind === "run" && value === 0 && stderr.length > 0) remarks.push(excerpt(stderr));
        return value;
      };
      // A prompt leaves nothing, so its grader gets an empty folder.
      return site ? use(site) : Site.with(apparatus, { subject: emptySubject, workspace: undefined, seed }, use);
    },
  };
}

export async function askJudge(
  apparatus: Apparatus,
  { rubric, model }: Judge,
  { item, output, seed }: { item: Case; output: string; seed: number },
  called: Trial["judged"],
): Promise<boolean> {
  const { judge, BudgetSpent, JudgeFault } = await import("./graders/judge.ts");
  const question = { rubric: fill(rubric, item), input: item.input, output: output.trim(), seed };
  try {
    const { answer, calls } = await judge(apparatus.models(), model, question, apparatus.signal);
    called(calls);
    return answer;
  } catch (error) {
    if (error instanceof JudgeFault || error instanceof BudgetSpent) called(error.calls);
    throw error instanceof BudgetSpent ? new Interruption("budget-spent", error.message) : error;
  }
}

const beatMilliseconds = 1000;

/** Starts to watch this process. What it returns stops that, and gives the most seconds that it stood still. */
function watchSuspension(): () => number {
  let last = performance.now();
  let longest = 0;
  const beat = (): void => {
    const now = performance.now();
    longest = Math.max(longest, now - last - beatMilliseconds);
    last = now;
  };
  const timer = setInterval(beat, beatMilliseconds);
  return () => {
    clearInterval(timer);
    beat();
    return longest / 1000;
  };
}
