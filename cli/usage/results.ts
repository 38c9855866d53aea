import { type Command, InvalidArgumentError, Option } from "commander";
import { verdicts } from "../../studies/verdicts/comparison.ts";
import { does, wholeNumber } from "../command.ts";
import { expectOption } from "./options/expect.ts";
import { decimal, ruleOptions, share } from "./options/rule.ts";

const anyDecimal = decimal(Number.isFinite, "a decimal, such as 0.5");
const amount = decimal((value) => value >= 0 && Number.isFinite(value), "a decimal of 0 or more: 0.05 is 5 points");

function another(name: string, before: string[] = []): string[] {
  return [...before, name];
}

function range(typed: string): string[] {
  const ends = typed.split(",").map((end) => end.trim());
  if (ends.length === 2 && Number(ends[0]) < Number(ends[1])) return ends.map(anyDecimal);
  throw new InvalidArgumentError("Give the least score and then the most, such as 0,10.");
}

export function resultsCommands(lab: Command): void {
  const analyze = lab
    .command("analyze")
    .summary("judge results that exist already (exploratory; needs no lab)")
    .description(
      "Give a paired verdict on results that exist already: a table with the columns case, arm and pass, or one " +
        "column an arm; or the results of Inspect AI, promptfoo, Harbor, SWE-bench, HELM, lm-evaluation-harness or JUnit.",
    )
    .argument("<file...>", "files or runs' folders; where each holds one arm, the first is the baseline")
    .option("--baseline <name>", "the arm that the others are compared with");
  ruleOptions(analyze, "0", amount)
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
      "the column, scorer or metric in which 1 is a pass; repeat it for one column an arm",
      another,
    )
    .option("--pass-at <score>", "the least score that passes, where scores are not just 0 and 1", (typed) =>
      Number(anyDecimal(typed)),
    )
    .addOption(
      new Option("--score <name>", "in place of --pass: a number or a yes or no to judge, such as usage.cost")
        .argParser(another)
        .conflicts("pass"),
    )
    .addOption(
      new Option("--better <way>", "judge scores as they are, and say which way is better")
        .choices(["higher", "lower"])
        .conflicts(["pass", "passAt"]),
    )
    .option("--range <min,max>", "with --better: the least and the most that a score can be, such as 0,10", range)
    .option("--cluster <column>", 'the column or field shared by cases that are not independent, or "none"')
    .option("--error <column>", 'the column that reports errors, or "none" (default: error)')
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
