import type { TrialId } from "../../studies/record/events.ts";
import type { Control } from "../../studies/schedule/faults.ts";
import { type Course, type Slot, trialAt, trialId } from "../../studies/schedule/schedule.ts";
import { Fault } from "../../trials/fault.ts";
import type { RunContext } from "../turn/context.ts";
import { checkRegime } from "./check-regime.ts";
import { controlOrder } from "./run-job.ts";

/**
 * Repeats a trial that worked before, outside the results. If it works again, the faults stick to their own cases,
 * which may be voided. If not, the apparatus is down: this throws its fault, and the study pauses.
 */
export async function runControl(
  context: RunContext,
  course: Course,
  { arm, fault, judging, slot, suspects }: Control,
): Promise<void> {
  if (!(await checkRegime(context, course))) return;
  if (!slot) throw new Fault(fault.code, fault.message);
  const passed = await (await context.executor()).control(course, controlOrder(course, slot, arm, judging));
  const isOwn = (suspect: Slot): boolean => passed.includes(trialAt(course, suspect, arm)?.fault?.worker);
  const ids = (slots: Slot[]): TrialId[] => slots.map((suspect) => trialId(course, suspect, arm));
  const excused = ids(suspects.filter((suspect) => !isOwn(suspect)));
  await context.recorder.write({
    type: "control-passed",
    stage: course.stage.id,
    arm,
    cleared: ids(suspects.filter(isOwn)),
    excused: excused.length > 0 ? excused : undefined,
  });
}
