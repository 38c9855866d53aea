import { existsSync } from "node:fs";
import { type Status, statuses } from "../studies/status.ts";
import { Fault } from "../trials/fault.ts";
import { reap } from "../trials/sandboxes/docker/reap.ts";
import { LabError, type Problem } from "../workspace/errors.ts";
import { type Lab, studyPath } from "../workspace/lab.ts";
import type { Advanced } from "./advance.ts";
import type { RunOptions } from "./shift.ts";

export type Turn = Advanced | { study: string; state: "refused"; verdict: null; problem: Problem };

const priority: Status["state"][] = ["ended", "under-way", "registered", "paused", "damaged"];

/** The studies with work left: those under way first, and a paused one after those that can run. */
async function dueStudies(lab: Lab): Promise<string[]> {
  return (await statuses(lab))
    .filter(({ study, state }) => state !== "ended" || !existsSync(studyPath(lab, study, "findings")))
    .sort(
      (a, b) =>
        priority.indexOf(a.state) - priority.indexOf(b.state) || Date.parse(a.since ?? "") - Date.parse(b.since ?? ""),
    )
    .map(({ study }) => study);
}

/** Removes what this lab's dead runners left in Docker. An engine that is down holds up nothing else. */
export async function sweep(lab: Lab, say: RunOptions["say"]): Promise<void> {
  try {
    const removed = await reap({ lab });
    if (removed > 0) say(`Removed ${removed} containers that a dead runner had left.`);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    say(`A dead runner's containers could not be removed yet: ${error.message}`);
  }
}

/** Advances the due studies in turn, until `isEnough`. One that is stuck or damaged does not hold up the others. */
export async function advanceDue(lab: Lab, options: RunOptions, isEnough: (turn: Turn) => boolean): Promise<Turn[]> {
  await sweep(lab, options.say);
  const turns: Turn[] = [];
  for (const study of await dueStudies(lab)) {
    const { advance } = await import("./advance.ts");
    const turn = await advance(lab, study, options).catch((error: unknown): Turn => {
      if (error instanceof LabError) return { study, state: "refused", verdict: null, problem: error.problem };
      throw error;
    });
    turns.push(turn);
    if (options.signal.aborted || isEnough(turn)) break;
  }
  return turns;
}

/** The one step that is due: to take the first study that can run to its end. */
export function tick(lab: Lab, options: RunOptions): Promise<Turn[]> {
  return advanceDue(lab, options, ({ state }) => state === "ended");
}
