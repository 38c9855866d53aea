import { isDeepStrictEqual } from "node:util";
import { judgesOf } from "../../protocols/measures.ts";
import type { Protocol, Stage } from "../../protocols/protocol.ts";
import { compareFraction } from "../../stats/exact.ts";
import type { Course } from "../../studies/schedule.ts";
import { amendIt, Paused } from "../pause.ts";
import type { RunContext } from "../shift.ts";
import type { Calibration } from "./measure-judge.ts";

/** Records the conditions that the stage must keep. */
export async function startStage(context: RunContext, stage: Stage): Promise<void> {
  const executor = await context.executor();
  await context.recorder.write({ type: "stage-started", ...(await executor.conditions(stage)) });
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

/** The judges that have examples. One that several arms share for `active` is measured once. */
export function calibrations({ outcomes, arms }: Protocol): Calibration[] {
  const ofActive = arms
    .map(({ name, active = [] }) => ({ name: `active in ${name}`, value: { kind: "tests" as const, tests: active } }))
    .filter(({ value }, at, all) => all.findIndex((each) => isDeepStrictEqual(each.value, value)) === at);
  return [...outcomes, ...ofActive].flatMap(({ name, value }) =>
    judgesOf(value).flatMap((judge) => (judge.calibration ? [{ outcome: name, judge, ...judge.calibration }] : [])),
  );
}
