import { isDeepStrictEqual as same } from "node:util";
import { armNamed } from "../../../protocols/lookup.ts";
import { commandsOf, judgesOf, measuresDue } from "../../../protocols/measures.ts";
import type { Stage } from "../../../protocols/protocol.ts";
import { trialIdOf, type Version } from "../../../studies/record/state.ts";
import { storedRun } from "../../../studies/record/stored-run.ts";
import type { StageRun } from "../../../studies/schedule/schedule.ts";
import { type GradingInput, grade } from "../../../trials/graders/grade.ts";
import type { Regime } from "../../../trials/regime/regime.ts";
import type { Values } from "../../../trials/trial.ts";
import type { RunnerSession } from "../session.ts";
import { checkDrift, expectedModels } from "./drift.ts";

/** Records the conditions that the stage must keep. */
export async function startStage(session: RunnerSession, stage: Stage): Promise<void> {
  const executor = await session.executor();
  const conditions = await executor.conditions(stage);
  await checkDrift(session, stage, conditions);
  await session.recorder.write({
    type: "stage-started",
    ...conditions,
    expected: expectedModels(session.study, stage),
  });
}

/** Takes a stage over from an earlier version, with its conditions and the trials that are not outdated. */
export async function keepStage(session: RunnerSession, stage: Stage, source: Version): Promise<void> {
  const { protocol } = session.study;
  const conditions = source.stages.get(stage.id)?.conditions;
  let regime: Regime | undefined;
  // Other commands name other host programs. Those that were guarded before keep their first reading.
  if (conditions && !same(new Set(commandsOf(protocol)), new Set(commandsOf(source.protocol)))) {
    const now = await (await session.executor()).keptRegime(stage, conditions);
    regime = Object.fromEntries(Object.entries(now).map(([fact, read]) => [fact, conditions.regime[fact] ?? read]));
  }
  await session.recorder.write({ type: "stage-kept", stage: stage.id, from: source.hash, regime });
}

/** Grades kept outputs by the amended outcomes. What needs a judge is left to the stage's own run. */
export async function regrade({ study, recorder }: RunnerSession, stageRun: StageRun): Promise<void> {
  const { protocol, stage, state } = stageRun;
  const cases = new Map(stage.cases.map((item) => [item.id, item]));
  for (const [key, { stale, run, values: kept = {}, attempts }] of state.trials) {
    const id = trialIdOf(key);
    const item = cases.get(id.case);
    if (!stale || !run || !item) continue;
    const evidence = { item, run: storedRun(study, run) } as GradingInput;
    const values: Values = {};
    let partial: true | undefined;
    for (const [name, measure] of measuresDue(protocol, armNamed(protocol, id.arm), item)) {
      if (Object.hasOwn(kept, name)) continue;
      if (judgesOf(measure).length > 0) partial = true;
      else values[name] = await grade(measure, evidence);
    }
    recorder.add({
      type: "trial-graded",
      stage: stage.id,
      ...id,
      attempt: attempts,
      regime: "stored",
      values,
      partial,
    });
  }
  await recorder.flush();
}
