import { type Command, InvalidArgumentError, Option } from "commander";
import { verdicts } from "../../studies/verdicts/comparison.ts";
import { does, wholeNumber } from "../command.ts";
import { expectOption } from "./options/expect.ts";
import { decimal, ruleOptions, share } from "./options/rule.ts";

export function resultsCommands(lab: Command): void {
  const analyze = lab
    .command("analyze")
    .summary("judge results that exist already (exploratory; needs no lab)")
    .description(
      "Give a paired verdict on results that exist already: a table with the columns case, arm and pass, or one " +
        "column an arm; or the results of Inspect AI, promptfoo, Harbor, SWE-bench, lm-evaluation-harness or JUnit.",
    )
    .argument("<file...>", "files or runs' folders; where each holds one arm, the first is the baseline")
    .option("--baseline <name>", "the arm that the others are compared with");
  ruleOptions(analyze, "0")
    .addOption(
      new Option("--at-ceiling <what>", "with --margin: what cases that nearly always pass give").choices([
        "inconclusive",
        "pass",
      ]),
    )
    .option("--case <column>", "the column or field that identifies a case")
    .option("--arm <column>", "the column that names the arm")
    .option(
      "--pass <name>",
      "the column, scorer or metric to judge; repeat it for a table's columns, one an arm",
      (name: string, before: string[] = []) => [...before, name],
    )
    .option("--pass-at <score>", "the least score that passes, where scores are not just 0 and 1", (typed) =>
      Number(decimal(Number.isFinite, "a decimal, such as 0.5")(typed)),
    )
    .option("--cluster <column>", "the column or field shared by cases that are not independent")
    .option("--case-list <file>", "judge only these cases, one id a line")
    .option("--drop-errors", "leave out pairs with an error, instead of counting the error as a fail")
    .option("--report <file>", "also write the result as one page, such as result.html", pageName)
    .addOption(expectOption(verdicts.filter((verdict) => verdict !== "meets" && verdict !== "misses")));
  does(analyze, "lab analyze before.eval after.eval --expect helps", () => import("../commands/analyze.ts"));

  const power = lab
    .command("power")
    .summary("size a study: its power, the cases needed, the least effect detected")
    .description("Size a study of a yes-or-no outcome. Give --gain and --loss, or --pairs, or all three.")
    .option("--gain <p>", "the true share of pairs that only the arm passes", share)
    .option("--loss <p>", "the true share of pairs that only the baseline passes", share)
    .option("--pairs <n>", "the number of independent cases", wholeNumber(1_000_000));
  ruleOptions(power, "0.2, as in a protocol");
  does(power, "lab power --gain 0.32 --loss 0.02 --pairs 40", () => import("../commands/power.ts"));

  const report = lab
    .command("report")
    .summary("write the lab as web pages, or one study as a file to send")
    .description(
      "Write pages that open from a file, with no server or network: the whole lab into a folder, or one study into one file.",
    )
    .argument("[id]", "the study to write alone")
    .option(
      "--out <path>",
      "the folder (default: report); with an id, the folder or the .html file (default: ID.html)",
    );
  does(report, "lab report --out site", () => import("../commands/report.ts"));
}

function pageName(typed: string): string {
  if (/\.html?$/i.test(typed)) return typed;
  throw new InvalidArgumentError("Give a name that ends in .html.");
}
