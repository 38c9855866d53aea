import { InputError, type Problem } from "../../common/errors.ts";
import { listed, listText } from "../../common/text.ts";
import { readText } from "../../input/text.ts";
import { resultFormats } from "../formats/formats.ts";
import { isHarborTrial } from "../formats/harbor.ts";
import { field, fieldsAt } from "./json.ts";
import { fromLog } from "./log.ts";
import type { Cases, Layout, ResultSet } from "./run.ts";
import { megabytes, Source } from "./source.ts";

/** Reads a file or folder of results, in whichever format its content shows. */
export async function readRun(file: string, layout: Layout, cases: Cases): Promise<ResultSet> {
  const source = new Source(file);
  if (/^\s*(```|\/\/|#).*[\r\n]+(\{|\[\s*\{)/.test(source.head)) {
    const message = "This JSON starts with a comment or a Markdown fence.";
    throw new InputError({ code: "bad-json", at: { file, line: 1 }, message, hint: "Keep only the JSON itself." });
  }
  const format = resultFormats.find(({ detect }) => detect(source));
  if (!format) throw new InputError({ code: "unknown-format", at: { file }, ...whyUnknown(source) });
  const found = await format.read(source, layout, cases);
  const run = { ...("entries" in found ? fromLog(file, found, layout, cases) : found), file, format: format.name };
  if (run.arms.length > 0) return run;
  const message = "This file holds no trials.";
  throw new InputError({
    code: "no-trials",
    at: { file },
    message,
    hint: "Check that the run that wrote it finished.",
  });
}

/** The ids in a file that has one a line. */
export function readCaseList(file: string): Set<string> {
  const lines = readText(file, megabytes).split(/[\r\n]+/);
  const ids = new Set(lines.map((line) => line.trim().normalize()).filter(Boolean));
  if (ids.size > 0) return ids;
  throw new InputError({
    code: "no-cases",
    at: { file },
    message: "This file is empty.",
    hint: "Write one id a line.",
  });
}

function whyUnknown({ names, json }: Source): Pick<Problem, "message" | "hint"> {
  if (names) {
    return {
      message:
        "This folder holds no Harbor trials, samples of lm-evaluation-harness, statistics of HELM or JUnit reports.",
      hint: `Name the files to compare, the baseline's first. It holds ${listed(names, 6) || "nothing"}.`,
    };
  }
  if (isHarborTrial(json)) return { message: "This is one trial of a Harbor job.", hint: "Name the job's folder." };
  if (field(json, "results") && field(json, "n-shot")) {
    const hint = "Run it with --log_samples, and name the samples_*.jsonl files or their folder.";
    return { message: "This summary from lm-evaluation-harness has no result for each case.", hint };
  }
  const tools = new Set(resultFormats.map(({ name }) => name).filter((name) => name !== "table"));
  return {
    message: `This JSON is in no format that lab knows; its keys are ${listed(Object.keys(fieldsAt(json)), 6) || "none"}.`,
    hint: `lab reads tables (CSV, TSV, JSON, JSON Lines), and the results of ${listText([...tools])}.`,
  };
}
