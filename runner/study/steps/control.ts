import type { TrialId } from "../../../studies/record/events.ts";
import type { Control } from "../../../studies/schedule/faults.ts";
import { type CaseRepeat, type StageRun, trialAt, trialId } from "../../../studies/schedule/schedule.ts";
import { Fault } from "../../../trials/fault.ts";
import type { RunnerSession } from "../session.ts";
import { checkRegime } from "./check-regime.ts";
import { controlSpec } from "./run-job.ts";

/**
 * Repeats a trial that worked before, outside the results. If it works again, the faults stick to their own cases,
 * which may be voided. If not, the apparatus is down: this throws its fault, and the study pauses.
 */
export async function runControl(
  session: RunnerSession,
  stageRun: StageRun,
  { arm, fault, judging, caseRepeat, suspects }: Control,
): Promise<void> {
  if (!(await checkRegime(session, stageRun))) return;
  if (!caseRepeat) throw new Fault(fault.code, fault.message);
  const passed = await (await session.executor()).control(stageRun, controlSpec(stageRun, caseRepeat, arm, judging));
  const isOwn = (suspect: CaseRepeat): boolean => passed.includes(trialAt(stageRun, suspect, arm)?.fault?.worker);
  const ids = (caseRepeats: CaseRepeat[]): TrialId[] => caseRepeats.map((suspect) => trialId(stageRun, suspect, arm));
  const excused = ids(suspects.filter((suspect) => !isOwn(suspect)));
  await session.recorder.write({
    type: "control-passed",
    stage: stageRun.stage.id,
    arm,
    cleared: ids(suspects.filter(isOwn)),
    excused: excused.length > 0 ? excused : undefined,
  });
}
