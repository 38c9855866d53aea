import { repeat } from "../../runner/daemon.ts";
import { tick } from "../../runner/tick.ts";
import { messageOf } from "../../workspace/errors.ts";
import { findLab } from "../../workspace/lab.ts";
import type { Result } from "../output.ts";
import { type Running, running, turnsResult } from "../running.ts";

export function run(options: Running): Promise<Result> {
  const lab = findLab(options.lab);
  return running(options, false, async (runner) => {
    const say = (line: string): void => runner.say(`${new Date().toISOString()} ${line}`);
    let ticks = 0;
    say("Ticking now, and then on the hour and the half hour.");
    await repeat(async () => {
      ticks++;
      try {
        say(turnsResult(await tick(lab, { ...runner, say }), runner, 0).text);
      } catch (error) {
        // A full disk may have room by the next tick.
        say(`This tick failed: ${messageOf(error)}`);
      }
    }, runner.signal);
    return { json: { ticks }, text: "The daemon has stopped." };
  });
}
