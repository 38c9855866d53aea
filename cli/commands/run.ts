import { findLab } from "../../lab/lab.ts";
import { sendOutbound } from "../../runner/notify/at-once.ts";
import { advance } from "../../runner/study/advance.ts";
import { dueStudies, type StudyResult, sweep, tryAdvance } from "../../runner/tick/due.ts";
import type { Result } from "../output.ts";
import { type Running, running, studiesResult } from "../shared/running.ts";

export function run(options: Running, id?: string): Promise<Result> {
  const lab = findLab(options.lab);
  return running(options, true, async (runner) => {
    await sweep(lab, runner.say);
    const advances: StudyResult[] = id === undefined ? [] : [await advance(lab, id, runner)];
    for (const { study } of id === undefined ? await dueStudies(lab) : []) {
      if (!runner.signal.aborted) advances.push(await tryAdvance(lab, study, runner));
    }
    await sendOutbound(lab, runner);
    return studiesResult(advances, runner, 1);
  });
}
