import type { Call } from "../../models/call.ts";
import { type Calibration, calibrations } from "../../protocols/measures.ts";
import { compareFraction } from "../../stats/exact.ts";
import type { CallSummary } from "../../studies/record/events.ts";
import { mostStrikes } from "../../studies/record/state.ts";
import type { Course } from "../../studies/schedule/schedule.ts";
import type { Apparatus } from "../../trials/apparatus.ts";
import { Fault } from "../../trials/fault.ts";
import { askJudge } from "../../trials/trial.ts";
import type { RunContext } from "../turn/context.ts";
import { amendIt, Paused } from "../turn/pause.ts";
import { keepCalls, type Sink } from "./run-job.ts";

export interface Measured {
  agreed: number;
  judged: CallSummary;
}

/** Measures each judge that has examples, once a stage: a judge that fell short is not asked until it gets lucky. */
export async function checkJudges(context: RunContext, course: Course): Promise<void> {
  for (const calibration of calibrations(course.protocol)) {
    const { outcome, examples, agreement } = calibration;
    let agreed = course.state.agreements.find((each) => each.outcome === outcome)?.agreed;
    if (agreed === undefined) {
      context.options.say(`Measuring the judge of "${outcome}" on ${examples.length} examples.`);
      const measured = await (await context.executor()).measureJudge(course, calibration);
      const judge = { stage: course.stage.id, outcome, examples: examples.length };
      await context.recorder.write({ type: "judge-measured", ...judge, ...measured });
      agreed = measured.agreed;
    }
    if (compareFraction(agreed, examples.length, agreement) >= 0) continue;
    const message = `The judge of "${outcome}" agreed with ${agreed} of ${examples.length} examples, and the registered level is ${agreement}.`;
    throw new Paused({ code: "judge-disagrees", message, hint: `Improve the rubric or the model: ${amendIt}.` });
  }
}

export async function measureJudge(apparatus: Apparatus, calibration: Calibration, sink: Sink): Promise<Measured> {
  const { outcome, judge, examples, agreement } = calibration;
  const calls: Call[] = [];
  let agreed = 0;
  let disagreed = 0;
  for (const [place, { output, answer, ...item }] of examples.entries()) {
    const given = await readable((tries) => {
      const question = { item: { id: "example", ...item }, output, seed: place + tries * examples.length };
      return askJudge(apparatus, judge, question, (made) => calls.push(...made));
    });
    if (given === answer) agreed++;
    else if (typeof given === "boolean") disagreed++;
    // A judge whose readable answers have already put the level out of reach gets no fresh start.
    else if (compareFraction(examples.length - disagreed, examples.length, agreement) >= 0) {
      const message = `The judge of "${outcome}" could not be measured: example ${place + 1} failed ${mostStrikes} times. ${given.message}`;
      throw new Fault("judge-failed", message);
    }
  }
  return { agreed, judged: keepCalls(sink, calls, apparatus.secrets) };
}

/** A judge's answer, with as many tries as a trial has, or else its last fault. */
async function readable(ask: (tries: number) => Promise<boolean>): Promise<boolean | Fault> {
  for (let tries = 0; ; tries++) {
    try {
      return await ask(tries);
    } catch (error) {
      if (!(error instanceof Fault && error.code === "judge-failed")) throw error;
      if (tries + 1 === mostStrikes) return error;
    }
  }
}
