import { Command } from "commander";
import { changeCommands } from "./usage/changes.ts";
import { fieldCommands } from "./usage/field.ts";
import { gateCommands } from "./usage/gates.ts";
import { handoffCommands } from "./usage/handoffs.ts";
import { ideaCommands } from "./usage/ideas.ts";
import { miningCommands } from "./usage/mining.ts";
import { parityCommands } from "./usage/parity.ts";
import { resultsCommands } from "./usage/results.ts";
import { studiesCommands } from "./usage/studies.ts";
import { workerCommands } from "./usage/workers.ts";

/** `usage/` has each command's name, options and help; `commands/` has what it does. */
export function program(version: string): Command {
  const lab = new Command("lab")
    .description("Find out whether a change to an AI agent really helps, by a pre-registered, paired experiment.")
    .version(version, "--version", "print the version")
    .option("--lab <dir>", "the lab's folder (default: the nearest one with a lab.yaml)")
    .option("--json", "print one JSON value, errors included")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  studiesCommands(lab);
  changeCommands(lab);
  gateCommands(lab);
  resultsCommands(lab);
  parityCommands(lab);
  miningCommands(lab);
  ideaCommands(lab);
  handoffCommands(lab);
  fieldCommands(lab);
  workerCommands(lab);
  return lab;
}
