import { digestOf } from "../../lab/storage/digest.ts";
import type { StageRun } from "../../studies/schedule/schedule.ts";
import type { TrialRuntime } from "../../trials/runtime.ts";
import { specsOn } from "../workers/dispatch/pairing.ts";
import { armsLeft, readConditions, readRegime } from "./conditions.ts";
import type { Executor } from "./executor.ts";
import type { RunnerSession } from "./session.ts";
import { measureJudge } from "./steps/measure-judge.ts";
import { regimeName, runJob, type Sink } from "./steps/run-job.ts";

/** Runs trials in this process. */
export function localExecutor(session: RunnerSession): Executor {
  const { study, recorder, options } = session;
  const runtimeOf = ({ state }: StageRun): Promise<TrialRuntime> => session.runtime(state.conditions.sandbox);
  const sinkOf = ({ state }: StageRun): Sink => ({
    add: (event) => recorder.add(event),
    outputs: study.outputs,
    answered: state.answered,
  });
  return {
    async conditions(stage) {
      const runtime = await session.runtime();
      const conditions = await readConditions(runtime, study.protocol, stage, armsLeft(study));
      if (runtime.whyNotBubblewrap) {
        session.sayOnce("sandbox", `Trials run as plain processes, with no isolation. ${runtime.whyNotBubblewrap}`);
      }
      return conditions;
    },
    regime: async (stageRun) => readRegime(await runtimeOf(stageRun), stageRun.protocol, stageRun.stage),
    keptRegime: async (stage, { sandbox }) => readRegime(await session.runtime(sandbox), study.protocol, stage),
    measureJudge: async (stageRun, calibration) =>
      measureJudge(await runtimeOf(stageRun), calibration, sinkOf(stageRun)),

    async runBlocks(round) {
      const { stageRun } = round.plan;
      const runtime = { ...(await runtimeOf(stageRun)), signal: round.signal };
      const [sink, regime] = [sinkOf(stageRun), regimeName(stageRun)];
      const work = async (): Promise<void> => {
        // A block that has begun is finished, so that its arms stay next to each other in time.
        for (let block = round.next(); block; block = round.next()) {
          for (const spec of specsOn(undefined, round.plan, block.filter(round.wants), regime)) {
            // An arm that a worker had finished is no open job.
            const job = block.find(({ arm }) => arm === spec.arm);
            if (job && !round.wants(job)) continue;
            const fault = await runJob(runtime, stageRun, spec, sink);
            if (job) await round.ended(job, !fault);
          }
        }
      };
      await Promise.all(Array.from({ length: options.jobs }, () => work().catch(round.failed)));
    },

    async control(stageRun, spec) {
      const outputs: Sink["outputs"] = { put: digestOf, read: (digest, what) => study.outputs.read(digest, what) };
      const fault = await runJob(await runtimeOf(stageRun), stageRun, spec, { add() {}, outputs, answered: new Map() });
      if (fault) throw fault;
      return [undefined];
    },
  };
}
