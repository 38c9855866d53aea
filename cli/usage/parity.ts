import { type Command, Option } from "commander";
import { agentNames } from "../../agents/agents.ts";
import { does } from "../command.ts";

function another(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function parityCommands(lab: Command): void {
  const parity = lab
    .command("parity")
    .description("record production's wiring, and compare the lab with it")
    .addHelpText("after", "\nExample:\n  lab parity check protocols/starter.yaml");
  does(
    parity
      .command("capture")
      .summary("record production's wiring as a fixture")
      .description(
        "Record production's wiring as a fixture. Run it in the agent's folder, with the agent's variables; it needs " +
          "no lab. It watches what the last release did and what you add, and shows what changed. Secrets, and variables that you do not name, are masked.",
      )
      .argument("<release>", "a name for this state of production, such as v2.3")
      .addOption(new Option("--preset <agent>", "watch all that this agent reads").choices(agentNames))
      .option("--file <path>", "a file or folder; JSON, YAML, TOML and .env are compared by key (repeatable)", another)
      .option("--env <name>", "a variable, set or not; its value is then stored from files too (repeatable)", another)
      .option("--probe <name=command>", "a shell command whose output is a fact (repeatable)", another)
      .option("--drop <name>", "stop watching a file, variable, probe or preset (repeatable)", another)
      .option("--out <dir>", "the folder of this system's releases (default: parity/, in the lab if there is one)"),
    "lab parity capture v2.3 --file config.yaml --env MODEL --probe 'node=node --version'",
    () => import("../commands/parity-capture.ts"),
  );
  does(
    parity.command("check <file>").description("compare a draft's sandbox with its fixture; exit 1 on a difference"),
    "lab parity check protocols/study.yaml",
    () => import("../commands/parity-check.ts"),
  );
}
