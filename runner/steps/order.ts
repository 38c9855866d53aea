import type { Case } from "../../protocols/protocol.ts";
import type { RunSummary } from "../../studies/events.ts";
import type { Job } from "../../studies/plan.ts";
import { type Course, type Slot, seedOf, trialAt } from "../../studies/schedule.ts";
import { fingerprint } from "../../trials/regime/witness.ts";

/** A job, with all that running it must know of the record. It is plain data. */
export interface Order {
  stage: string;
  arm: string;
  regime: string;
  /** One, unless they are a sequence. */
  trials: {
    item: Case;
    repeat: number;
    seed: number;
    attempt: number;
    /** A run that only its judge has still to see. */
    stored?: RunSummary;
  }[];
  /** What is left out: the subject, whose runs are stored, or the judge, in a control of the subject. */
  without?: "subject" | "judge";
}

/** A short name for the conditions that a stage started under. */
export function regimeName({ state: { conditions } }: Course): string {
  const values = Object.entries(conditions.regime).map(([fact, { value }]) => `${fact}=${value}`);
  return fingerprint([String(conditions.sandbox), conditions.platform, ...values]);
}

/**
 * The job's next attempt, which only asks the judge if all its runs are stored, unless it `isAnew`. A sequence starts
 * again from its first case, since the folder that it had learnt in is gone.
 */
export function orderFor(
  course: Course,
  { slots, arm }: Pick<Job, "slots" | "arm">,
  regime: string,
  isAnew = false,
): Order {
  const before = slots.map((slot) => trialAt(course, slot, arm));
  const hasRun = !isAnew && before.every((trial) => trial?.settled || trial?.values);
  const trials = slots.map((slot, at) => ({
    ...slot,
    seed: seedOf(course, slot),
    attempt: (before[at]?.attempts ?? 0) + 1,
    stored: hasRun && !before[at]?.settled ? before[at]?.run : undefined,
  }));
  return { stage: course.stage.id, arm, regime, trials, without: hasRun ? "subject" : undefined };
}

/** A trial that worked before, once more: its subject and graders, or only its judge. */
export function controlOrder(course: Course, slot: Slot, arm: string, isJudging = false): Order {
  const stored = isJudging ? trialAt(course, slot, arm)?.run : undefined;
  const trials = [{ ...slot, seed: seedOf(course, slot), attempt: 1, stored }];
  return { stage: course.stage.id, arm, regime: regimeName(course), trials, without: stored ? "subject" : "judge" };
}
