import { fileURLToPath } from "node:url";
import { messageOf } from "../../common/errors.ts";
import { findLab } from "../../lab/lab.ts";
import { repeat } from "../../runner/tick/daemon.ts";
import { tick } from "../../runner/tick/tick.ts";
import { type Result, tell } from "../output.ts";
import { type Running, running, tickResult } from "../shared/running.ts";
import { type Timer, unitFor } from "../shared/timers.ts";

export async function run(options: Running & { print?: Timer }): Promise<Result> {
  const lab = findLab(options.lab);
  if (options.print) {
    const unit = unitFor(options.print, {
      lab,
      program: [process.execPath, fileURLToPath(new URL("../main.js", import.meta.url))],
      options: options.jobs ? ["--jobs", String(options.jobs)] : [],
      path: process.env.PATH ?? "",
    });
    if (!options.json) tell(unit.advice);
    return { json: unit, text: unit.text, isData: true };
  }
  return running(options, false, async (runner) => {
    const say = (line: string): void => runner.say(`${new Date().toISOString()} ${line}`);
    let ticks = 0;
    say("Ticking now, and then on the hour and the half hour.");
    await repeat(async () => {
      ticks++;
      try {
        say(tickResult(await tick(lab, { ...runner, say }), runner).text);
      } catch (error) {
        // A full disk may have room by the next tick.
        say(`This tick failed: ${messageOf(error)}`);
      }
    }, runner.signal);
    return { json: { ticks }, text: "The daemon has stopped." };
  });
}
