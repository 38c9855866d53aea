import { advance } from "../../runner/advance.ts";
import { sendOutbound } from "../../runner/outbound/at-once.ts";
import { dueStudies, sweep, type Turn, takeTurn } from "../../runner/ticks/due.ts";
import { findLab } from "../../workspace/lab.ts";
import type { Result } from "../output.ts";
import { type Running, running, turnsResult } from "../shared/running.ts";

export function run(options: Running, id?: string): Promise<Result> {
  const lab = findLab(options.lab);
  return running(options, true, async (runner) => {
    await sweep(lab, runner.say);
    const turns: Turn[] = id === undefined ? [] : [await advance(lab, id, runner)];
    for (const { study } of id === undefined ? await dueStudies(lab) : []) {
      if (!runner.signal.aborted) turns.push(await takeTurn(lab, study, runner));
    }
    await sendOutbound(lab, runner);
    return turnsResult(turns, runner, 1);
  });
}
