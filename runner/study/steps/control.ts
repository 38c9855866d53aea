import type { TrialId } from "../../../studies/record/events.ts";
import { maxFaults } from "../../../studies/record/state.ts";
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
  { arm, fault, judging, repeats, suspects }: Control,
): Promise<void> {
  if (!(await checkRegime(session, stageRun))) return;
  if (!repeats) throw new Fault(fault.code, fault.message);
  const executor = await session.executor();
  const spec = controlSpec(stageRun, repeats.caseRepeat, repeats.arm, judging);
  // The control's own subject may break the grader by chance, which must not pass for an outage.
  const run = (triesLeft: number): Promise<(string | undefined)[]> =>
    executor.control(stageRun, spec).catch((error: unknown) => {
      if (triesLeft > 1 && error instanceof Fault && error.code === "grader-failed") return run(triesLeft - 1);
      throw error;
    });
  const passed = await run(maxFaults);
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
