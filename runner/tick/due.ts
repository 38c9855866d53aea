import { existsSync } from "node:fs";
import { labErrorOf, type Problem } from "../../common/errors.ts";
import { type Lab, studyPath } from "../../lab/lab.ts";
import { finishCommits } from "../../studies/record/commit.ts";
import { type Status, statuses } from "../../studies/status.ts";
import { Fault } from "../../trials/fault.ts";
import { reap } from "../../trials/sandboxes/docker/reap.ts";
import type { Advanced } from "../study/advance.ts";
import type { RunOptions } from "../study/session.ts";

export interface StepFailure {
  problem: Problem;
  status: 1 | 2 | 3;
}

export type StudyResult = Advanced | ({ study: string; state: "refused"; verdict: null } & StepFailure);

const priority: Status["state"][] = ["ended", "under-way", "registered", "paused", "damaged"];

/**
 * The studies with work left: those under way first, and a paused one after those that can run. `last` has just had a
 * whole tick, and lets those that have had none go first.
 */
export async function dueStudies(lab: Lab, last?: string): Promise<Status[]> {
  const rank = ({ study, state }: Status): number =>
    study === last && state === "under-way" ? priority.indexOf("paused") + 0.5 : priority.indexOf(state);
  return (await statuses(lab))
    .filter(({ study, state }) => state !== "ended" || !existsSync(studyPath(lab, study, "findings")))
    .sort((a, b) => rank(a) - rank(b) || Date.parse(a.since ?? "") - Date.parse(b.since ?? ""));
}

/** Removes what this lab's dead runners left in git and in Docker. An engine that is down holds up nothing else. */
export async function sweep(lab: Lab, say: RunOptions["say"]): Promise<void> {
  for (const line of await finishCommits(lab)) say(line);
  try {
    const removed = await reap({ lab });
    if (removed > 0) say(`Removed ${removed} containers that a dead runner had left.`);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    say(`A dead runner's containers could not be removed yet: ${error.message}`);
  }
}

/** With nobody watching, even an unforeseen error must hold up only the step that met it. */
export function failureOf(error: unknown): StepFailure {
  const { problem, exitStatus } = labErrorOf(error);
  return { problem, status: exitStatus };
}

/** Advances one of several studies. One that is damaged does not hold up the others. */
export async function tryAdvance(lab: Lab, study: string, options: RunOptions): Promise<StudyResult> {
  const { advance } = await import("../study/advance.ts");
  return advance(lab, study, options).catch((error: unknown) => ({
    study,
    state: "refused",
    verdict: null,
    ...failureOf(error),
  }));
}
