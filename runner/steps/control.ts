import { measuresDue } from "../../protocols/measures.ts";
import { armIn } from "../../protocols/protocol.ts";
import { type Course, seedOf, trialAt } from "../../studies/schedule.ts";
import { storedRun } from "../../studies/stored-run.ts";
import type { Control } from "../../studies/troubles.ts";
import { Fault } from "../../trials/fault.ts";
import { judgeTrial, runTrials, type Trial } from "../../trials/trial.ts";
import type { Shift } from "../shift.ts";
import { checkRegime } from "./check-regime.ts";
import { trialId } from "./run-job.ts";

/**
 * Repeats a trial that worked before, outside the results. If it works again, the faults stick to their own cases,
 * which may be voided. If not, the apparatus is down: this throws its fault, and the study pauses.
 */
export async function runControl(
  shift: Shift,
  course: Course,
  { arm, fault, judging, slot, suspects }: Control,
): Promise<void> {
  if (!(await checkRegime(shift, course))) return;
  if (!slot) throw new Fault(fault.code, fault.message);
  const apparatus = await shift.equipment();
  const named = armIn(course.protocol, course.stage, arm);
  const ignore = (): void => {};
  const trial: Trial = {
    item: slot.item,
    seed: seedOf(course, slot),
    attempt: 1,
    measures: measuresDue(course.protocol, named, slot.item),
    ran: ignore,
    graded: ignore,
    judged: ignore,
  };
  const run = trialAt(course, slot, arm)?.run;
  if (judging && run) await judgeTrial(apparatus, trial, storedRun(shift.study, run));
  else await runTrials(apparatus, named.subject, [trial]);
  const cleared = suspects.map((suspect) => trialId(course, suspect, arm));
  await shift.recorder.write({ type: "control-passed", stage: course.stage.id, arm, cleared });
}
