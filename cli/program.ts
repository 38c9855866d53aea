import { Command } from "commander";

/** Every command's name, options and help. What each does is in `commands/`. */
export function program(): Command {
  const lab = new Command("lab")
    .description("Find out whether a change to an AI agent really helps, by a pre-registered, paired experiment.")
    .option("--lab <dir>", "the lab's folder (default: the nearest one with a lab.yaml)")
    .option("--json", "print one JSON value, errors included")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  return lab;
}
