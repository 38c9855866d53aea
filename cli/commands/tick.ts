import { findLab } from "../../lab/lab.ts";
import { tick } from "../../runner/tick/tick.ts";
import type { Result } from "../output.ts";
import { type Running, running, tickResult } from "../shared/running.ts";

export function run(options: Running): Promise<Result> {
  const lab = findLab(options.lab);
  return running(options, true, async (runner) => tickResult(await tick(lab, runner), runner));
}
