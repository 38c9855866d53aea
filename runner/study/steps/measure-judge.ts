import type { Call } from "../../../models/call.ts";
import { type Calibration, calibrations } from "../../../protocols/measures.ts";
import { compareFraction } from "../../../stats/exact.ts";
import { maxFaults } from "../../../studies/record/state.ts";
import type { StageRun } from "../../../studies/schedule/schedule.ts";
import { Fault } from "../../../trials/fault.ts";
import { askJudge, askPreference } from "../../../trials/graders/ask.ts";
import type { TrialRuntime } from "../../../trials/runtime.ts";
import type { Measured } from "../executor.ts";
import { amendIt, Paused } from "../pause.ts";
import type { RunnerSession } from "../session.ts";
import { keepCalls, type Sink } from "./run-job.ts";

/** Measures each judge that has examples, once a stage: a judge that fell short is not asked until it gets lucky. */
export async function checkJudges(session: RunnerSession, stageRun: StageRun): Promise<void> {
  for (const calibration of calibrations(stageRun.protocol)) {
    const { outcome, examples, agreement } = calibration;
    let agreed = stageRun.state.agreements.find((each) => each.outcome === outcome)?.agreed;
    if (agreed === undefined) {
      session.options.say(`Measuring the judge of "${outcome}" on ${examples.length} examples.`);
      const measured = await (await session.executor()).measureJudge(stageRun, calibration);
      const judge = { stage: stageRun.stage.id, outcome, examples: examples.length };
      await session.recorder.write({ type: "judge-measured", ...judge, ...measured });
      agreed = measured.agreed;
    }
    if (compareFraction(agreed, examples.length, agreement) >= 0) continue;
    const message = `The judge of "${outcome}" agreed with ${agreed} of ${examples.length} examples, and the registered level is ${agreement}.`;
    throw new Paused({ code: "judge-disagrees", message, hint: `Improve the rubric or the model: ${amendIt}.` });
  }
}

export async function measureJudge(runtime: TrialRuntime, calibration: Calibration, sink: Sink): Promise<Measured> {
  const { outcome, judge, examples, agreement } = calibration;
  const calls: Call[] = [];
  let agreed = 0;
  let disagreed = 0;
  for (const [place, { output, other, answer, ...item }] of examples.entries()) {
    const given = await readable(async (tries) => {
      const question = { item: { id: "example", ...item }, output, seed: place + tries * examples.length };
      const called = (made: readonly Call[]): void => void calls.push(...made);
      if (other === undefined) return (await askJudge(runtime, judge, question, called)) === answer;
      const preference = await askPreference(runtime, judge, { ...question, other }, called);
      return preference === (answer === null ? 0 : answer ? 1 : -1);
    });
    if (given === true) agreed++;
    else if (given === false) disagreed++;
    // A judge whose readable answers have already put the level out of reach gets no fresh start.
    else if (compareFraction(examples.length - disagreed, examples.length, agreement) >= 0) {
      const message = `The judge of "${outcome}" could not be measured: example ${place + 1} failed ${maxFaults} times. ${given.message}`;
      throw new Fault("judge-failed", message);
    }
  }
  return { agreed, judged: keepCalls(sink, calls, runtime.secrets) };
}

/** Whether a judge agrees, with as many tries as a trial has, or else its last fault. */
async function readable(ask: (tries: number) => Promise<boolean>): Promise<boolean | Fault> {
  for (let tries = 0; ; tries++) {
    try {
      return await ask(tries);
    } catch (error) {
      if (!(error instanceof Fault && error.code === "judge-failed")) throw error;
      if (tries + 1 === maxFaults) return error;
    }
  }
}
