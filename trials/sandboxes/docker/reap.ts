import type { SandboxOptions } from "../sandbox.ts";
import { deadRunners } from "./runners.ts";

/**
 * Removes the containers that this lab's dead runners left, and counts them. Unless a runner has died, it neither
 * loads dockerode nor calls the engine. If the engine fails it throws a `Fault`, and the next call tries again.
 */
export async function reap({ lab }: SandboxOptions): Promise<number> {
  let count = 0;
  for (const runner of deadRunners(lab)) {
    let allRemoved = false;
    try {
      const engine = new (await import("./engine.ts")).Engine();
      for (const container of await engine.labelled(runner.labels)) {
        await engine.remove(container);
        count++;
      }
      allRemoved = true;
    } finally {
      runner.release(allRemoved);
    }
  }
  return count;
}
