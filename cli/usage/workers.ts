import type { Command } from "commander";
import { does, jobsOption } from "../command.ts";

export function workerCommands(lab: Command): void {
  does(
    lab
      .command("worker")
      .summary("run trials for a lab on another machine, until stopped")
      .description(
        "Run trials for a lab on another machine, until stopped. It needs a folder with a lab.yaml that has the lab's " +
          "`workers`, and the `models` that its studies name. It runs whatever it is sent through that server.",
      )
      .addOption(jobsOption()),
    "lab worker --jobs 8",
    () => import("../commands/worker.ts"),
  );
}
