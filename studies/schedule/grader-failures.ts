import { armNamed } from "../../protocols/lookup.ts";
import { measuresDue, partsOf } from "../../protocols/measures.ts";
import type { TrialState } from "../record/state.ts";
import type { Job } from "./plan.ts";
import { armsRun, type CaseRepeat, type StageRun, trialAt } from "./schedule.ts";

// A grader command may fail because it is broken, or because of what the subject left: a syntax error, an endless
// loop. Its exit status can't say which, so other trials do.

export interface ArmTrial {
  caseRepeat: CaseRepeat;
  arm: string;
}

/** Whether every grader of a measure answered in this trial. A test that comes after a failed one is never run. */
function wasAnswered(stageRun: StageRun, { caseRepeat, arm }: ArmTrial, key: string): boolean {
  const value = trialAt(stageRun, caseRepeat, arm)?.values?.[key];
  if (value === undefined) return false;
  const measure = measuresDue(stageRun.protocol, armNamed(stageRun.protocol, arm), caseRepeat.item).get(key);
  return (
    value === 1 || (measure !== undefined && partsOf(measure).every((part, at) => at === 0 || !("grader" in part)))
  );
}

/** Whether the grader answered on this case in another arm, or in another repeat. */
function worksOnCase(stageRun: StageRun, { item, repeat }: CaseRepeat, key: string): boolean {
  const { protocol, stage, tested } = stageRun;
  return armsRun(protocol, stage, tested).some((arm) =>
    Array.from({ length: Math.max(stage.repeats, repeat) }, (_, at) => ({ item, repeat: at + 1 })).some((caseRepeat) =>
      wasAnswered(stageRun, { caseRepeat, arm }, key),
    ),
  );
}

/** The trials in which a measure's graders answered. */
export function answeredIn(stageRun: StageRun, jobs: readonly Job[], key: string): ArmTrial[] {
  return jobs
    .flatMap(({ caseRepeats, arm }) => caseRepeats.map((caseRepeat) => ({ caseRepeat, arm })))
    .filter((each) => wasAnswered(stageRun, each, key));
}

/** The measure whose grader command this trial is stuck on. */
export function failedMeasure(trial: TrialState | undefined): string | undefined {
  return trial && !trial.settled && trial.faultCount > 0 ? trial.fault?.measure : undefined;
}

/**
 * The trials whose grader's failure is the subject's doing. The grader has answered on the same case, so the case is
 * sound. It has answered since on the same machine, in a later trial or a control, so it is not down.
 */
export function ungradable(stageRun: StageRun, jobs: readonly Job[]): ArmTrial[] {
  const lastAnswers = new Map<string, Map<string | undefined, number>>();
  const lastAnswer = (key: string, worker: string | undefined): number => {
    const known = lastAnswers.get(key);
    if (known) return known.get(worker) ?? 0;
    const byWorker = new Map<string | undefined, number>();
    for (const { caseRepeat, arm } of answeredIn(stageRun, jobs, key)) {
      const { serial = 0, worker: on } = trialAt(stageRun, caseRepeat, arm) ?? {};
      byWorker.set(on, Math.max(serial, byWorker.get(on) ?? 0));
    }
    lastAnswers.set(key, byWorker);
    return byWorker.get(worker) ?? 0;
  };
  const found: ArmTrial[] = [];
  if (![...stageRun.state.faults.values()].some((codes) => codes.has("grader-failed"))) return found;
  for (const { caseRepeats, arm } of jobs) {
    for (const caseRepeat of caseRepeats) {
      const trial = trialAt(stageRun, caseRepeat, arm);
      const key = failedMeasure(trial);
      if (!trial || key === undefined || !worksOnCase(stageRun, caseRepeat, key)) continue;
      if (trial.cleared || lastAnswer(key, trial.worker) > trial.serial) found.push({ caseRepeat, arm });
    }
  }
  return found;
}
