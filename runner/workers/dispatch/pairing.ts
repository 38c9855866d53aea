import type { TrialState } from "../../../studies/record/state.ts";
import type { Job, Plan } from "../../../studies/schedule/plan.ts";
import { trialAt } from "../../../studies/schedule/schedule.ts";
import { type JobSpec, jobSpecFor } from "../../study/steps/run-job.ts";

// All arms of a pair run on one worker, so that a difference between machines is never taken for one between arms.

function trialsOf({ stageRun }: Plan, { caseRepeats, arm }: Pick<Job, "caseRepeats" | "arm">): TrialState[] {
  return caseRepeats.flatMap((caseRepeat) => trialAt(stageRun, caseRepeat, arm) ?? []);
}

/** The block's jobs whose runs count, open or not. */
function jobsRun(plan: Plan, [first]: readonly Job[]): Job[] {
  if (!first) return [];
  const counts = (trial: TrialState): boolean => !trial.void && (trial.settled || trial.values !== undefined);
  return (plan.blocks[first.index]?.arms ?? [])
    .map((arm) => ({ ...first, arm }))
    .filter((job) => trialsOf(plan, job).some(counts) && !trialsOf(plan, job).some((trial) => trial.void));
}

/** The worker that began a block, and should finish it. */
export function homeOf(plan: Plan, open: readonly Job[]): string | undefined {
  const faults = open.flatMap((job) => trialsOf(plan, job)).map(({ fault }) => fault?.worker);
  const runs = jobsRun(plan, open).flatMap((job) => trialsOf(plan, job).map(({ worker }) => worker));
  return [...faults, ...runs].find((worker) => worker !== undefined);
}

/**
 * The open jobs of a block, and before them those that ran elsewhere. A judge alone may be asked anywhere. The runner's
 * own machine is the worker with no name.
 */
export function specsOn(worker: string | undefined, plan: Plan, open: readonly Job[], regime: string): JobSpec[] {
  const specs = open.map((job) => jobSpecFor(plan.stageRun, job, regime));
  if (specs.every(({ without }) => without === "subject")) return specs;
  // They go first, so that a block that is cut short is left open, and is never finished on two workers.
  const again = jobsRun(plan, open)
    .filter((job) => trialsOf(plan, job).some((trial) => trial.worker !== worker))
    .map((job) => jobSpecFor(plan.stageRun, job, regime, true));
  return [...again, ...specs.filter(({ arm }) => again.every((spec) => spec.arm !== arm))];
}
