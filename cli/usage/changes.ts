import { Argument, type Command, Option } from "commander";
import { actions } from "../../studies/record/authority.ts";
import { does } from "../command.ts";

export function approvalOption(): Option {
  return new Option("--approval <token>", "what `lab approve` printed, in a lab with operators");
}

export function changeCommands(lab: Command): void {
  const command = (usage: string, description: string): Command => lab.command(usage).description(description);

  does(
    command("verify [id]", "recompute every hash, signature and verdict, and compare with git"),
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
  does(
    command("amend <id> <file>", "change a registered protocol to this draft")
      .requiredOption("--reason <text>", "why")
      .option("--dry-run", "only show the difference, and whether it would be post hoc")
      .addOption(approvalOption()),
    'lab amend starter protocols/starter.yaml --reason "The budget was too small."',
    () => import("../commands/amend.ts"),
  );
  does(
    command("approve <id>", "sign an approval for one action on a study")
      .addArgument(new Argument("<action>").choices(actions))
      .argument("[file]", "the draft, for an amendment")
      .requiredOption("--key <file>", "an operator's private SSH key"),
    "lab approve starter halt --key ~/.ssh/id_ed25519",
    () => import("../commands/approve.ts"),
  );
}
