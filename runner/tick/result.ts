import type { Stall } from "../../archive/ticks.ts";
import type { StepFailure, StudyResult } from "./due.ts";

/** `chore` and `chores` are the keys that `lab tick --json` gives a task and the tasks. */
export type TaskResult = { chore: string; why: string } & ({ did: string } | StepFailure);

export interface Tick {
  studies: StudyResult[];
  chores: TaskResult[];
  stall: Stall | null;
}
