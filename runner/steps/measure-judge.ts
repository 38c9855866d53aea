import type { Call } from "../../models/call.ts";
import type { Judge } from "../../protocols/protocol.ts";
import { compareFraction } from "../../stats/exact.ts";
import type { CallSummary } from "../../studies/events.ts";
import { mostStrikes } from "../../studies/state.ts";
import type { Apparatus } from "../../trials/apparatus.ts";
import { Fault } from "../../trials/fault.ts";
import { askJudge } from "../../trials/trial.ts";
import { keepCalls, type Sink } from "./sink.ts";

export type Calibration = NonNullable<Judge["calibration"]> & { outcome: string; judge: Judge };

export interface Measured {
  agreed: number;
  judged: CallSummary;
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
