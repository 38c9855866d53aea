import type { Command } from "commander";
import { does } from "../command.ts";

export function ideaCommands(lab: Command): void {
  const ideas = lab
    .command("ideas")
    .description("keep the archive of ideas, negative results included")
    .addHelpText("after", "\nExample:\n  lab ideas");
  does(
    ideas
      .command("list", { isDefault: true })
      .description("list the ideas, the open ones in the order in which they will be drafted"),
    "lab ideas list --json",
    () => import("../commands/ideas-list.ts"),
  );
  does(
    ideas.command("show <id>").description("show an idea and its history"),
    "lab ideas show shorter-notes-1a2b3c",
    () => import("../commands/ideas-show.ts"),
  );
  does(
    ideas
      .command("add")
      .description("add an idea of your own, or reopen one that was parked or turned away")
      .argument("<change>", "its one change, in words; or the id of the idea to reopen")
      .option("--prediction <text>", "what will then happen more or less often (required for a new idea)")
      .option("--mode <id>", "the failure mode that it answers, from `lab modes`")
      .option("--removal", "it takes something away"),
    'lab ideas add "Tell the agent to read a file before editing it" --prediction "Fewer edits fail"',
    () => import("../commands/ideas-add.ts"),
  );
  does(
    ideas.command("grow").description("ask the drafter for ideas on up to three failure modes"),
    "lab ideas grow",
    () => import("../commands/ideas-grow.ts"),
  );
  does(
    ideas
      .command("import <file>")
      .summary("import past verdicts and disproved premises")
      .description(
        "Import past verdicts and disproved premises from a table. A row has `change` and `verdict`, or a `premise` " +
          "that turned out false, or all three; and perhaps `title` and `note`.",
      ),
    "lab ideas import past.csv",
    () => import("../commands/ideas-import.ts"),
  );
}
