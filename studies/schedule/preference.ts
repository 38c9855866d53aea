import type { Digest } from "../../lab/storage/digest.ts";
import { selects } from "../../protocols/labels.ts";
import { armNamed } from "../../protocols/lookup.ts";
import type { TrialState } from "../record/state.ts";
import type { Job } from "./plan.ts";
import { type CaseRepeat, type StageRun, trialAt } from "./schedule.ts";

// A preference needs both outputs of a pair, so its judge is asked in a second pass, on the stored outputs.

/** Whether a judge compares this trial's output with that of the arm that it is set against. */
export function isPreferred({ protocol }: StageRun, { item }: CaseRepeat, arm: string): boolean {
  const isAsked = protocol.outcomes.some((outcome) => outcome.value.kind === "prefer" && selects(outcome, item));
  return isAsked && armNamed(protocol, arm).against !== null;
}

/** Whether a job has run, and now waits for the other side of its pair. */
export function waitsForOther(stageRun: StageRun, { caseRepeats, arm }: Job): boolean {
  const isWaiting = (each: CaseRepeat): boolean =>
    isPreferred(stageRun, each, arm) && !hasRun(otherTrial(stageRun, each, arm));
  return caseRepeats.some(isWaiting) && caseRepeats.every((each) => hasRun(trialAt(stageRun, each, arm)));
}

/** Undefined if no judge compares it, or the other side did not complete. */
export function otherOutput(stageRun: StageRun, caseRepeat: CaseRepeat, arm: string): Digest | undefined {
  const other = isPreferred(stageRun, caseRepeat, arm) ? otherTrial(stageRun, caseRepeat, arm) : undefined;
  return !other?.void && other?.run?.stop === "completed" ? other.run.output : undefined;
}

function otherTrial(stageRun: StageRun, caseRepeat: CaseRepeat, arm: string): TrialState | undefined {
  return trialAt(stageRun, caseRepeat, armNamed(stageRun.protocol, arm).against ?? arm);
}

function hasRun(trial: TrialState | undefined): boolean {
  return Boolean(trial?.settled || trial?.values);
}
