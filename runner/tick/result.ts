import type { Stall } from "../../archive/ticks.ts";
import type { StepFailure, StudyResult } from "./due.ts";

export type TaskResult = { chore: string; why: string } & ({ did: string } | StepFailure);

export interface Tick {
  studies: StudyResult[];
  chores: TaskResult[];
  stall: Stall | null;
}
