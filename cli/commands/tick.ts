import { tick } from "../../runner/tick.ts";
import { findLab } from "../../workspace/lab.ts";
import type { Result } from "../output.ts";
import { type Running, running, turnsResult } from "../running.ts";

export function run(options: Running): Promise<Result> {
  const lab = findLab(options.lab);
  return running(options, true, async (runner) => turnsResult(await tick(lab, runner), runner, 0));
}
