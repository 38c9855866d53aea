import { type Command, Option } from "commander";
import { does } from "../command.ts";

export function approvalOption(): Option {
  return new Option("--approval <token>", "what `lab approve` printed, in a lab with operators");
}

export function changeCommands(lab: Command): void {
  const command = (usage: string, description: string): Command => lab.command(usage).description(description);

  does(
    command("verify [id]", "recompute every hash and verdict"),
    "lab verify starter",
    () => import("../commands/verify.ts"),
  );

  const deviation = command("deviation [id]", "show the audit log: what, when, who and why");
  does(deviation, "lab deviation starter", () => import("../commands/deviation.ts"));
  does(
    deviation
      .command("add <id>")
      .description("add to a study's audit log")
      .requiredOption("--reason <text>", "what happened, and why"),
    'lab deviation add starter --reason "The machine was restarted at noon."',
    () => import("../commands/deviation-add.ts"),
  );
  does(
    command("halt <id>", "end a study for good, without a verdict")
      .requiredOption("--reason <text>", "why")
      .addOption(approvalOption()),
    'lab halt starter --reason "The cases are mislabelled."',
    () => import("../commands/halt.ts"),
  );
}
