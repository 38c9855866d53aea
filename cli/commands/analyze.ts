import { analyze } from "../../analyze/analyze.ts";
import { readCaseList } from "../../analyze/read/read.ts";
import type { Layout } from "../../analyze/read/run.ts";
import { InputError } from "../../common/errors.ts";
import { analysisText } from "../../reports/analysis.ts";
import type { Common } from "../command.ts";
import { columns, type Result } from "../output.ts";
import { type Expecting, expected } from "../usage/options/expect.ts";
import { asked, type RuleOptions } from "../usage/options/rule.ts";

interface Options extends Common, RuleOptions, Expecting, Omit<Layout, "caseList"> {
  score?: string[];
  caseList?: string;
  dropErrors?: boolean;
  report?: string;
}

export async function run(options: Options, files: string[]): Promise<Result> {
  refuseContradictions(options);
  const analysis = await analyze(files, {
    ...options,
    ...asked(options, "0"),
    pass: options.pass ?? options.score,
    ...(options.cluster === "none" && { cluster: undefined, independent: true }),
    caseList: options.caseList === undefined ? undefined : readCaseList(options.caseList),
    dropErrors: options.dropErrors ?? false,
  });
  if (options.report) await (await import("../shared/pages.ts")).writeAnalysis(analysis, options.report, options);
  const found = analysis.comparisons.map(({ verdict }) => verdict);
  return expected({ json: analysis, text: analysisText(analysis, columns) }, found, options);
}

/** A gate that can never open would look like a bad result. */
function refuseContradictions({ margin, minEffect, atCeiling, expect, score, range, better }: Options): void {
  const refuse = (message: string, hint: string): never => {
    throw new InputError({ code: "usage", message, hint });
  };
  if (!better && (score || range)) {
    refuse("Nothing says which way is better.", "Add --better higher or --better lower.");
  }
  if (!better && Number(margin ?? minEffect) > 1) {
    refuse("A difference in pass rates is at most 1.", "Give a decimal from 0 to 1: 0.05 is 5 points.");
  }
  const addMargin = "Add the harm that you would accept, such as --margin 0.1.";
  if (margin === undefined && atCeiling) refuse("--at-ceiling applies only to no-harm.", addMargin);
  if (margin === undefined && expect?.includes("no-harm"))
    refuse("Without --margin, no verdict is no-harm.", addMargin);
  if (margin !== undefined && expect?.every((verdict) => !["no-harm", "harms", "inconclusive"].includes(verdict))) {
    refuse("With --margin, the verdict is no-harm, harms or inconclusive.", "Expect one of those, or leave it out.");
  }
}
