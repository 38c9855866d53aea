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

/** The examples are asked together and read in their order, so the result is that of asking them one by one. */
export async function measureJudge(runtime: TrialRuntime, calibration: Calibration, sink: Sink): Promise<Measured> {
  const { outcome, judge, examples, agreement } = calibration;
  const stop = new AbortController();
  const signal = AbortSignal.any([runtime.signal, stop.signal]);
  const asking = { ...runtime, signal };
  const asked = examples.map(({ output, other, answer, ...item }, place) => {
    const calls: Call[] = [];
    const called = (made: readonly Call[]): void => void calls.push(...made);
    const agrees = async (tries: number): Promise<boolean> => {
      const question = { item: { id: "example", ...item }, output, seed: place + tries * examples.length };
      if (other === undefined) return (await askJudge(asking, judge, question, called)) === answer;
      const preference = await askPreference(asking, judge, { ...question, other }, called);
      return preference === (answer === null ? 0 : answer ? 1 : -1);
    };
    // With a seat, as a trial has, an example's retries come before the examples that have not begun.
    const seated = runtime.models().admit([judge.model], AbortSignal.any([signal]));
    const given = seated.then((leave) => readable(agrees).finally(() => leave()));
    return { calls, given };
  });
  const settled = Promise.allSettled(asked.map(({ given }) => given));
  let agreed = 0;
  let disagreed = 0;
  try {
    for (const [place, example] of asked.entries()) {
      const given = await example.given;
      if (given === true) agreed++;
      else if (given === false) disagreed++;
      // A judge whose readable answers have already put the level out of reach gets no fresh start.
      else if (compareFraction(examples.length - disagreed, examples.length, agreement) >= 0) {
        const message = `The judge of "${outcome}" could not be measured: example ${place + 1} failed ${maxFaults} times. ${given.message}`;
        throw new Fault("judge-failed", message);
      }
    }
  } finally {
    stop.abort();
    await settled;
  }
  const calls = asked.flatMap((example) => example.calls);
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
