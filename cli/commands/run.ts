import { advance } from "../../runner/advance.ts";
import { advanceDue, sweep } from "../../runner/tick.ts";
import { findLab } from "../../workspace/lab.ts";
import type { Result } from "../output.ts";
import { type Running, running, turnsResult } from "../running.ts";

export function run(options: Running, id?: string): Promise<Result> {
  const lab = findLab(options.lab);
  return running(options, true, async (runner) => {
    if (id === undefined) return turnsResult(await advanceDue(lab, runner, () => false), runner, 1);
    await sweep(lab, runner.say);
    return turnsResult([await advance(lab, id, runner)], runner, 1);
  });
}
