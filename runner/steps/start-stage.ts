import { arch, platform } from "node:os";
import { isDeepStrictEqual } from "node:util";
import type { Call } from "../../models/call.ts";
import { judgesOf } from "../../protocols/measures.ts";
import type { Judge, Protocol, Stage } from "../../protocols/protocol.ts";
import { compareFraction } from "../../stats/exact.ts";
import type { Course } from "../../studies/schedule.ts";
import { mostStrikes } from "../../studies/state.ts";
import { Fault } from "../../trials/fault.ts";
import { moves } from "../../trials/regime/regime.ts";
import { unenforced } from "../../trials/sandboxes/host.ts";
import type { SandboxKind } from "../../trials/sandboxes/sandbox.ts";
import { askJudge } from "../../trials/trial.ts";
import { goOn, Paused, startAnew } from "../pause.ts";
import { readParity, readRegime } from "../probes.ts";
import type { Shift } from "../shift.ts";
import { keepCalls } from "./calls.ts";

/** The limits that a protocol sets and this kind of sandbox can't enforce. */
export function unenforcedIn(protocol: Protocol, kind: SandboxKind): string[] {
  return unenforced(kind).filter((limit) => protocol.arms.some(({ subject }) => subject.limits[limit] !== undefined));
}

/** Records the conditions that the stage must keep, once they are what the protocol asks for. */
export async function startStage(shift: Shift, stage: Stage): Promise<void> {
  const { protocol } = shift.study;
  const equipment = await shift.equipment();
  const parity = await readParity(equipment, protocol, stage);
  if (parity && !parity.ok) {
    const { parityLines } = await import("../../reports/parity.ts");
    const hint = `If this machine is at fault, mend it; ${goOn}. The allow-list is frozen: to change it, ${startAnew}.`;
    throw new Paused({ code: "parity-failed", message: parityLines(parity).join("\n"), hint });
  }
  const regime = await readRegime(equipment, protocol, stage);
  const broken = moves(regime, regime, regime).map(({ text }) => text);
  if (broken.length > 0)
    throw new Paused({ code: "regime-broken", message: broken.join(" "), hint: `Put it back; ${goOn}.` });

  const sandbox = equipment.sandbox?.kind ?? null;
  if (equipment.whyNotBubblewrap) {
    shift.sayOnce("sandbox", `Trials run as plain processes, with no isolation. ${equipment.whyNotBubblewrap}`);
  }
  await shift.recorder.write({
    type: "stage-started",
    stage: stage.id,
    sandbox,
    unenforced: sandbox ? unenforcedIn(protocol, sandbox) : [],
    platform: `${platform()} ${arch()}`,
    regime,
    parity,
  });
}

/** Measures each judge that has examples, once a stage: a judge that fell short is not asked until it gets lucky. */
export async function checkJudges(shift: Shift, { protocol, stage, state }: Course): Promise<void> {
  for (const { outcome, judge, examples, agreement } of calibrations(protocol)) {
    let agreed = state.agreements.find((each) => each.outcome === outcome)?.agreed;
    if (agreed === undefined) {
      const equipment = await shift.equipment(state.conditions.sandbox);
      shift.options.say(`Measuring the judge of "${outcome}" on ${examples.length} examples.`);
      const calls: Call[] = [];
      agreed = 0;
      let disagreed = 0;
      for (const [place, { output, answer, ...item }] of examples.entries()) {
        const given = await readable((tries) => {
          const question = { item: { id: "example", ...item }, output, seed: place + tries * examples.length };
          return askJudge(equipment, judge, question, (made) => calls.push(...made));
        });
        if (given === answer) agreed++;
        else if (typeof given === "boolean") disagreed++;
        // A judge whose readable answers have already put the level out of reach gets no fresh start.
        else if (compareFraction(examples.length - disagreed, examples.length, agreement) >= 0) {
          const message = `The judge of "${outcome}" could not be measured: example ${place + 1} failed ${mostStrikes} times. ${given.message}`;
          throw new Fault("judge-failed", message);
        }
      }
      const judged = keepCalls(shift.study, state, calls, equipment.secrets);
      await shift.recorder.write({
        type: "judge-measured",
        stage: stage.id,
        outcome,
        agreed,
        examples: examples.length,
        judged,
      });
    }
    if (compareFraction(agreed, examples.length, agreement) >= 0) continue;
    const message = `The judge of "${outcome}" agreed with ${agreed} of ${examples.length} examples, and the registered level is ${agreement}.`;
    throw new Paused({ code: "judge-disagrees", message, hint: `Improve the rubric or the model: ${startAnew}.` });
  }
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

type Calibration = NonNullable<Judge["calibration"]> & { outcome: string; judge: Judge };

/** The judges that have examples. One that several arms share for `active` is measured once. */
export function calibrations({ outcomes, arms }: Protocol): Calibration[] {
  const ofActive = arms
    .map(({ name, active = [] }) => ({ name: `active in ${name}`, value: { kind: "tests" as const, tests: active } }))
    .filter(({ value }, at, all) => all.findIndex((each) => isDeepStrictEqual(each.value, value)) === at);
  return [...outcomes, ...ofActive].flatMap(({ name, value }) =>
    judgesOf(value).flatMap((judge) => (judge.calibration ? [{ outcome: name, judge, ...judge.calibration }] : [])),
  );
}
