import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { InputError } from "../../common/errors.ts";
import { listed } from "../../common/text.ts";
import { cannotRead, readText } from "../../input/text.ts";
import { harborLog, isHarborJob, isHarborTrial } from "../formats/harbor.ts";
import { inspectLog, isInspect } from "../formats/inspect.ts";
import { isLmEval, lmEvalLog, samplesFile } from "../formats/lm-eval.ts";
import { isPromptfoo, promptfooLog } from "../formats/promptfoo.ts";
import { sweBenchLog } from "../formats/swe-bench.ts";
import { field, fieldsAt, isJsonLines, jsonLines, listAt, parseJson, type Rows } from "./json.ts";
import { fromLog, type ResultLog } from "./log.ts";
import type { Cases, Layout, ResultSet } from "./run.ts";
import { readDelimited, readObjects } from "./table.ts";

/** Just under the longest string that Node can hold. */
const megabytes = 500;

const formats =
  "lab reads tables (CSV, TSV, JSON, JSON Lines), and the results of Inspect AI, promptfoo, Harbor, SWE-bench, lm-evaluation-harness and JUnit.";

/** Reads a file or folder of results, in whichever format its content shows. */
export async function readRun(file: string, layout: Layout, cases: Cases): Promise<ResultSet> {
  const found = await recognise(file, layout, cases);
  const run = "entries" in found ? fromLog(file, found, layout, cases) : found;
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

async function recognise(file: string, layout: Layout, cases: Cases): Promise<ResultLog | ResultSet> {
  const kind = kindOf(file);
  if (kind === "folder") return readFolder(file);
  if (kind === "zip") return (await import("../formats/inspect-zip.ts")).inspectZip(file);
  const text = readText(file, megabytes);
  if (/^\s*<[?!\w]/.test(text))
    return (await import("../formats/junit.ts")).junitLog(file, new Map([[file, () => text]]));
  if (/^\s*(```|\/\/|#).*[\r\n]+(\{|\[\s*\{)/.test(text)) {
    const message = "This JSON starts with a comment or a Markdown fence.";
    throw new InputError({ code: "bad-json", at: { file, line: 1 }, message, hint: "Keep only the JSON itself." });
  }
  if (!/^\s*(\{|\[\s*[{\]["\d])/.test(text)) return readDelimited(file, text, layout, cases);
  if (isJsonLines(text)) return readRows(file, jsonLines(file, text), layout, cases);

  const value = parseJson(file, text);
  if (Array.isArray(value) || isLmEval(value)) {
    return readRows(file, () => [value].flat().map((row) => [row, undefined]), layout, cases);
  }
  if (isInspect(value)) return inspectLog(file, value, listAt(value, "samples"));
  if (isPromptfoo(value)) return promptfooLog(value);
  if (isHarborJob(value)) return readFolder(dirname(file));
  const log = sweBenchLog(file, value, layout);
  if (log) return log;
  throw new InputError({ code: "unknown-format", at: { file }, ...notResults(value) });
}

function notResults(value: unknown): { message: string; hint: string } {
  if (isHarborTrial(value)) return { message: "This is one trial of a Harbor job.", hint: "Name the job's folder." };
  if (field(value, "results") && field(value, "n-shot")) {
    const hint = "Run it with --log_samples, and name the samples_*.jsonl files or their folder.";
    return { message: "This summary from lm-evaluation-harness has no result for each case.", hint };
  }
  const keys = listed(Object.keys(fieldsAt(value)), 6) || "none";
  return { message: `This JSON is in no format that lab knows; its keys are ${keys}.`, hint: formats };
}

function readRows(file: string, rows: Rows, layout: Layout, cases: Cases): ResultLog | ResultSet {
  const [[first] = []] = rows();
  if (isLmEval(first)) return lmEvalLog(new Map([[file, () => rows]]));
  if (field(first, "promptIdx") !== undefined && field(first, "testIdx") !== undefined) {
    return promptfooLog({ results: { results: Array.from(rows(), ([row]) => row) } });
  }
  return readObjects(file, rows, layout, cases);
}

function kindOf(file: string): "folder" | "zip" | "text" {
  try {
    const stat = statSync(file);
    if (stat.isDirectory()) return "folder";
    // A pipe can be read only once.
    if (!stat.isFile()) return "text";
    const start = Buffer.alloc(4);
    const descriptor = openSync(file, "r");
    readSync(descriptor, start, 0, start.length, 0);
    closeSync(descriptor);
    return start.toString("latin1") === "PK\x03\x04" ? "zip" : "text";
  } catch (error) {
    throw cannotRead(file, error);
  }
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    throw cannotRead(folder, error);
  }
}

/** The tools that write one run as many files. */
async function readFolder(folder: string): Promise<ResultLog> {
  const names = namesIn(folder);
  const paths = (pattern: RegExp): string[] =>
    names.filter((name) => pattern.test(name)).map((name) => join(folder, name));
  const text = (file: string): string => readText(file, megabytes);
  const json = (file: string): unknown => parseJson(file, text(file));

  const trials = names.map((name) => join(folder, name, "result.json")).filter((file) => existsSync(file));
  if (trials.length > 0) {
    const job = names.includes("result.json") ? json(join(folder, "result.json")) : undefined;
    return harborLog(folder, job, new Map(trials.map((file) => [file, json(file)])));
  }
  const samples = paths(samplesFile);
  if (samples.length > 0) return lmEvalLog(new Map(samples.map((file) => [file, () => jsonLines(file, text(file))])));
  const reports = paths(/\.xml$/i);
  if (reports.length > 0) {
    const { junitLog } = await import("../formats/junit.ts");
    return junitLog(folder, new Map(reports.map((file) => [file, () => text(file)])));
  }
  throw new InputError({
    code: "unknown-format",
    at: { file: folder },
    message: "This folder holds no Harbor trials, samples of lm-evaluation-harness or JUnit reports.",
    hint: `Name the files to compare, the baseline's first. It holds ${listed(names, 6) || "nothing"}.`,
  });
}
