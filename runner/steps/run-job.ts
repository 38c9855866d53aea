import { measuresDue } from "../../protocols/measures.ts";
import { armIn } from "../../protocols/protocol.ts";
import type { RunSummary, TrialId } from "../../studies/events.ts";
import type { Job } from "../../studies/plan.ts";
import { type Course, type Slot, seedOf, trialAt } from "../../studies/schedule.ts";
import { storedRun } from "../../studies/stored-run.ts";
import type { Apparatus } from "../../trials/apparatus.ts";
import { excerpt } from "../../trials/command.ts";
import { blames, Fault } from "../../trials/fault.ts";
import type { Evidence } from "../../trials/graders/grade.ts";
import { fingerprint } from "../../trials/regime/witness.ts";
import type { Run } from "../../trials/subject.ts";
import { judgeTrial, runTrials, type Trial } from "../../trials/trial.ts";
import { maskText, secretIn } from "../../workspace/secrets.ts";
import type { Shift } from "../shift.ts";
import { keepCalls, storeCalls } from "./calls.ts";

export function trialId({ stage }: Course, { item, repeat }: Slot, arm: string): TrialId {
  return { stage: stage.id, case: item.id, repeat, arm };
}

/** A short name for the conditions that a stage started under. */
export function regimeName({ state: { conditions } }: Course): string {
  const values = Object.entries(conditions.regime).map(([fact, { value }]) => `${fact}=${value}`);
  return fingerprint([String(conditions.sandbox), conditions.platform, ...values]);
}

interface Recording extends Trial {
  faulted(fault: Fault, judging?: true): void;
  /** Its subject has run and all but its judge has graded it. */
  done: boolean;
  stored?: RunSummary;
}

/** Runs one job and records all that comes of it. Returns whether it ended without a fault. */
export async function runJob(
  shift: Shift,
  apparatus: Apparatus,
  course: Course,
  job: Job,
  regime: string,
): Promise<boolean> {
  const trials = job.slots.map((slot) => recording(shift, apparatus, course, slot, job.arm, regime));
  const toJudge = new Map<Trial, Evidence["run"]>();
  if (trials.every(({ done }) => done)) {
    for (const trial of trials) if (trial.stored) toJudge.set(trial, storedRun(shift.study, trial.stored));
  } else {
    // A sequence starts again from its first case, since the folder that it had learnt in is gone.
    for (const trial of trials) trial.done = false;
    try {
      const { subject } = armIn(course.protocol, course.stage, job.arm);
      for (const [trial, run] of await runTrials(apparatus, subject, trials)) toJudge.set(trial, run);
    } catch (error) {
      apparatus.signal.throwIfAborted();
      if (!(error instanceof Fault)) throw error;
      (trials.find(({ done }) => !done) ?? trials.at(-1))?.faulted(error);
      return false;
    }
  }
  for (const trial of trials) {
    const run = toJudge.get(trial);
    try {
      if (run) await judgeTrial(apparatus, trial, run);
    } catch (error) {
      apparatus.signal.throwIfAborted();
      if (!(error instanceof Fault)) throw error;
      trial.faulted(error, true);
      return false;
    }
  }
  return true;
}

function recording(
  shift: Shift,
  apparatus: Apparatus,
  course: Course,
  slot: Slot,
  arm: string,
  regime: string,
): Recording {
  const { study, recorder } = shift;
  const { secrets } = apparatus;
  const before = trialAt(course, slot, arm);
  const attempt = { ...trialId(course, slot, arm), attempt: (before?.attempts ?? 0) + 1, regime };
  const summaryOf = ({ stop, exit, signal, seconds, output, stderr, clear, calls }: Run): RunSummary => {
    const models = calls.length > 0 ? keepCalls(study, course.state, calls, secrets) : undefined;
    const printed = (): Buffer[] => [...Object.values(clear ?? {}), Buffer.from(JSON.stringify(calls))];
    return {
      stop,
      exit,
      signal,
      seconds,
      output: study.outputs.put(output),
      stderr: stderr.length > 0 ? study.outputs.put(stderr) : undefined,
      error: ((stop !== "completed" || output.length === 0) && (excerpt(stderr) || excerpt(output))) || undefined,
      masked: (Object.keys(secrets).length > 0 && printed().some((text) => secretIn(text, secrets))) || undefined,
      models,
    };
  };
  const trial: Recording = {
    item: slot.item,
    seed: seedOf(course, slot),
    attempt: attempt.attempt,
    measures: measuresDue(course.protocol, armIn(course.protocol, course.stage, arm), slot.item),
    done: Boolean(before?.settled || before?.values),
    stored: before?.settled ? undefined : before?.run,
    ran(run) {
      recorder.add({ type: "trial-ran", ...attempt, ...summaryOf(run) });
      trial.done = run.stop !== "completed";
    },
    spoilt(calls) {
      recorder.add({ type: "trial-spoilt", ...attempt, calls: storeCalls(study, calls, secrets) });
    },
    graded(values, partial, remark) {
      recorder.add({ type: "trial-graded", ...attempt, values, partial: partial || undefined, remark });
      trial.done = true;
    },
    judged(calls) {
      if (calls.length > 0)
        recorder.add({ type: "trial-judged", ...attempt, judged: keepCalls(study, course.state, calls, secrets) });
    },
    faulted({ code, message }, judging) {
      recorder.add({
        type: "trial-faulted",
        ...attempt,
        fault: code,
        blames: blames[code],
        message: maskText(message, secrets),
        judging,
      });
    },
  };
  return trial;
}
