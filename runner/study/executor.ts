import type { Calibration } from "../../protocols/measures.ts";
import type { Stage } from "../../protocols/protocol.ts";
import type { CallSummary, Conditions } from "../../studies/record/events.ts";
import type { Job, Plan } from "../../studies/schedule/plan.ts";
import type { StageRun } from "../../studies/schedule/schedule.ts";
import type { Regime } from "../../trials/regime/regime.ts";
import type { JobSpec } from "./steps/run-job.ts";

export interface Measured {
  agreed: number;
  judged: CallSummary;
}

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
  regime(stageRun: StageRun): Promise<Regime>;
  /** For a stage that an amendment keeps, before it has started. */
  keptRegime(stage: Stage, kept: Conditions): Promise<Regime>;
  measureJudge(stageRun: StageRun, calibration: Calibration): Promise<Measured>;
  runBlocks(round: Round): Promise<void>;
  /** Runs a job outside the results, and throws its fault. Gives the workers that it passed on; this machine has no name. */
  control(stageRun: StageRun, spec: JobSpec): Promise<(string | undefined)[]>;
  close?(): Promise<void>;
}
