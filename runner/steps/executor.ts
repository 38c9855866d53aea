import type { Calibration } from "../../protocols/measures.ts";
import type { Stage } from "../../protocols/protocol.ts";
import type { Conditions } from "../../studies/record/events.ts";
import type { Job, Plan } from "../../studies/schedule/plan.ts";
import type { Course } from "../../studies/schedule/schedule.ts";
import type { Regime } from "../../trials/regime/regime.ts";
import { readSettings } from "../../workspace/settings/settings.ts";
import { digestOf } from "../../workspace/storage/digest.ts";
import type { Equipment } from "../apparatus/equipment.ts";
import { armsLeft, readConditions, readRegime } from "../apparatus/probes.ts";
import type { RunContext } from "../turn/context.ts";
import { ordersOn } from "../workers/dispatch/pairing.ts";
import { type Measured, measureJudge } from "./measure-judge.ts";
import { type Order, regimeName, runJob, type Sink } from "./run-job.ts";

/** One pass through a stage's queue. */
export interface Round {
  plan: Plan;
  signal: AbortSignal;
  /** The open jobs of the next block, unless the round is over. */
  next(): Job[] | undefined;
  /** False once the job's arm has been stopped early. */
  wants(job: Job): boolean;
  ended(job: Job, worked: boolean): Promise<void>;
  /** Ends the round, once the blocks that have begun are finished. */
  failed(error: unknown): void;
}

/** All that the steps need of the place where trials run: this machine, or workers. */
export interface Executor {
  conditions(stage: Stage): Promise<Conditions>;
  regime(course: Course): Promise<Regime>;
  /** For a stage that an amendment keeps, before it has a course. */
  keptRegime(stage: Stage, kept: Conditions): Promise<Regime>;
  measureJudge(course: Course, calibration: Calibration): Promise<Measured>;
  runBlocks(round: Round): Promise<void>;
  /** Runs a job outside the results, and throws its fault. Gives the workers that it passed on; this machine has no name. */
  control(course: Course, order: Order): Promise<(string | undefined)[]>;
  close?(): Promise<void>;
}

/** Runs trials in this process. */
function localExecutor(context: RunContext): Executor {
  const { study, recorder, options } = context;
  const equipmentOf = ({ state }: Course): Promise<Equipment> => context.equipment(state.conditions.sandbox);
  const sinkOf = ({ state }: Course): Sink => ({
    add: (event) => recorder.add(event),
    outputs: study.outputs,
    answered: state.answered,
  });
  return {
    async conditions(stage) {
      const equipment = await context.equipment();
      const conditions = await readConditions(equipment, study.protocol, stage, armsLeft(study));
      if (equipment.whyNotBubblewrap) {
        context.sayOnce("sandbox", `Trials run as plain processes, with no isolation. ${equipment.whyNotBubblewrap}`);
      }
      return conditions;
    },
    regime: async (course) => readRegime(await equipmentOf(course), course.protocol, course.stage),
    keptRegime: async (stage, { sandbox }) => readRegime(await context.equipment(sandbox), study.protocol, stage),
    measureJudge: async (course, calibration) => measureJudge(await equipmentOf(course), calibration, sinkOf(course)),

    async runBlocks(round) {
      const { course } = round.plan;
      const apparatus = { ...(await equipmentOf(course)), signal: round.signal };
      const [sink, regime] = [sinkOf(course), regimeName(course)];
      const work = async (): Promise<void> => {
        // A block that has begun is finished, so that its arms stay next to each other in time.
        for (let block = round.next(); block; block = round.next()) {
          for (const order of ordersOn(undefined, round.plan, block.filter(round.wants), regime)) {
            // An arm that a worker had finished is no open job.
            const job = block.find(({ arm }) => arm === order.arm);
            if (job && !round.wants(job)) continue;
            const fault = await runJob(apparatus, course, order, sink);
            if (job) await round.ended(job, !fault);
          }
        }
      };
      await Promise.all(Array.from({ length: options.jobs }, () => work().catch(round.failed)));
    },

    async control(course, order) {
      const outputs: Sink["outputs"] = { put: digestOf, read: (digest, what) => study.outputs.read(digest, what) };
      const fault = await runJob(await equipmentOf(course), course, order, { add() {}, outputs, answered: new Map() });
      if (fault) throw fault;
      return [undefined];
    },
  };
}

export async function executorFor(context: RunContext): Promise<Executor> {
  const settings = readSettings(context.study.lab);
  if (!settings.workers) return localExecutor(context);
  const { RemoteExecutor } = await import("../workers/dispatch/executor.ts");
  return new RemoteExecutor(context, settings, settings.workers, localExecutor(context));
}
