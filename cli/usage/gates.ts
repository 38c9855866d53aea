import type { Command } from "commander";
import { does } from "../command.ts";
import { approvalOption } from "./changes.ts";

export function gateCommands(lab: Command): void {
  does(
    lab
      .command("review [file]")
      .description("ask the reviewer about a draft, outside the record")
      .option("--score", "score the reviewer on the bundled flawed and sound protocols"),
    "lab review protocols/starter.yaml\n  lab review --score",
    () => import("../commands/review.ts"),
  );
  does(
    lab
      .command("overrule <id>")
      .description("let a study run that its reviewer blocked, as a deviation")
      .requiredOption("--reason <text>", "why the reviewer is wrong")
      .addOption(approvalOption()),
    'lab overrule starter --reason "Both arms are told the format."',
    () => import("../commands/overrule.ts"),
  );
}
