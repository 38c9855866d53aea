import { Decimal } from "decimal.js";
import { InputError, messageOf } from "../../common/errors.ts";
import type { KeyPath } from "../../input/yaml.ts";
import type { Settings } from "../../lab/settings/settings.ts";
import { freezeModel } from "../../models/frozen.ts";
import type { Draft } from "../draft/draft.ts";
import type { DraftMatch, DraftPaths, DraftTests } from "../draft/schema.ts";
import { excluder } from "../exclude.ts";
import { labelsIn, withoutLabels } from "../labels.ts";
import type { Grader, Judge, Match, Test } from "../protocol.ts";
import type { Freezer } from "./files.ts";
import { readAnswers } from "./sources.ts";

/** "0.20" and "2e-1" are both "0.2". */
export function normalised(decimal: string): string {
  return new Decimal(decimal).toFixed();
}

/** A `when` or an `active`, the cheap tests first. */
export function freezeTests(keys: DraftTests, at: KeyPath, freezer: Freezer, settings: Settings): Test[] {
  const { draft } = freezer;
  const tests: Test[] = [];
  for (const kind of ["output", "stderr", "request"] as const) {
    if (keys[kind]) tests.push({ kind, match: matchOf(keys[kind], [...at, kind], freezer) });
  }
  if (keys.exit_code !== undefined) tests.push({ kind: "exit_code", equals: keys.exit_code });
  if (keys.tool !== undefined) {
    const { name, input } = typeof keys.tool === "string" ? { name: keys.tool, input: undefined } : keys.tool;
    tests.push({ kind: "tool", name, input: input && matchOf(input, [...at, "tool", "input"], freezer) });
  }
  const [slow, another] = (["ask", "run", "judge"] as const).filter((key) => keys[key] !== undefined);
  if (another) {
    const message = `One test can't have both \`${slow}\` and \`${another}\`.`;
    throw draft.error([...at, another], "two-graders", message, "Give each its own outcome.");
  }
  if (slow === "ask" || slow === "run")
    tests.push({ kind: slow, grader: graderOf(keys[slow] ?? "", keys, at, freezer) });
  else refuseGraderKeys(keys, at, draft);
  if (keys.judge) tests.push({ kind: "judge", judge: judgeOf(keys.judge, [...at, "judge"], freezer, settings) });
  if (tests.length > 0) return tests;
  throw draft.error(at, "no-test", "This tests nothing.", "Add a test, such as `output: { equals: yes }`.");
}

interface GraderKeys {
  files?: DraftPaths;
  seconds?: number;
}

export function graderOf(command: string, keys: GraderKeys, at: KeyPath, freezer: Freezer): Grader {
  const files = freezer.applyKeys([], keys.files, excluder([".git", "__pycache__"]), [...at, "files"]);
  return { command: command.trim(), files, seconds: keys.seconds ?? 300 };
}

export function refuseGraderKeys(keys: GraderKeys, at: KeyPath, draft: Draft): void {
  const key = (["files", "seconds"] as const).find((name) => keys[name] !== undefined);
  if (!key) return;
  throw draft.error([...at, key], "unused-key", `\`${key}\` here belongs to a grader.`, "Add `ask`, or remove it.");
}

/** A path in another notation would find no field in any output, and so fail every trial. */
export function checkField(path: string | undefined, at: KeyPath, draft: Draft): void {
  if (path === undefined || !/^\$(\.|$)|\[|\{\{/.test(path)) return;
  const hint = "Write only keys and positions between dots, such as `items.0.label`.";
  throw draft.error([...at, "json"], "bad-value", `"${path}" is not a path that lab can follow.`, hint);
}

function matchOf(keys: DraftMatch, at: KeyPath, { draft, method }: Freezer): Match {
  const equals = keys.equals === null ? draft.typed([...at, "equals"]) || null : keys.equals;
  if (
    equals === null ||
    [equals, keys.contains, keys.matches, keys.last_number].every((value) => value === undefined)
  ) {
    const hint = 'Give `equals`, `contains`, `matches` or `last_number` a value; "" is the empty text.';
    throw draft.error(at, "no-test", "This has nothing to compare the text with.", hint);
  }
  try {
    new RegExp(withoutLabels(keys.matches ?? ""));
  } catch (error) {
    const hint =
      "Write a JavaScript regular expression, with no slashes around it. `ignore_case: true` takes the place of the flag i.";
    throw draft.error([...at, "matches"], "bad-pattern", `${messageOf(error)}.`, hint);
  }
  const pattern = keys.matches ?? "";
  const [foreign] = /(?<=(?<!\\)(?:\\\\)*)\\(?:[AZz]|[pP]\{\w+\})|\[:[a-z]+:\](?=.*\])/.exec(pattern) ?? [];
  if (foreign || pattern.includes("\b")) {
    const message = foreign
      ? `In a JavaScript pattern, ${foreign} would match its own letters.`
      : "Between double quotes, YAML reads \\b as a backspace.";
    const hint = foreign ? "Write ^, $ or a class such as [a-z]." : "Put the pattern in 'single quotes'.";
    throw draft.error([...at, "matches"], "bad-pattern", message, hint);
  }
  if (/^\/.+\/[gimsu]{0,4}$/.test(pattern)) {
    const message = `The slashes in ${pattern} are part of the pattern.`;
    const hint =
      "Remove them; `ignore_case: true` takes the place of /i. If the text has them too, write the first as [/].";
    draft.refuseIfNew(method, [...at, "matches"], "bad-pattern", message, hint);
  }
  if (keys.contains === "\n" || pattern === "\n") {
    throw draft.error(at, "no-test", "A line end alone is read as no text.", "Write `matches: '\\n'`.");
  }
  checkField(keys.json, at, draft);
  // The text is trimmed before it is tested, so a block scalar's last line end could never match.
  return {
    ...keys,
    equals: equals?.trim(),
    contains: keys.contains?.replace(/\n$/, ""),
    matches: keys.matches?.replace(/\n$/, ""),
    ignore_case: keys.ignore_case || undefined,
  };
}

const answers = new Map([
  ...["yes", "true", "pass", "1"].map((word) => [word, true] as const),
  ...["no", "false", "fail", "0"].map((word) => [word, false] as const),
]);

function judgeOf(keys: NonNullable<DraftTests["judge"]>, at: KeyPath, freezer: Freezer, settings: Settings): Judge {
  const { draft } = freezer;
  const judge = {
    rubric: keys.rubric.trim(),
    model: freezeModel(settings, keys.model, draft.locate([...at, "model"])),
  };
  if (keys.examples === undefined) {
    if (keys.agreement === undefined) return judge;
    const hint = "Add `examples`, a file with the columns `output` and `answer`.";
    throw draft.error([...at, "agreement"], "unused-key", "Agreement is measured on labelled examples.", hint);
  }
  const { name: file, value: rows } = readAnswers(freezer, keys.examples, [...at, "examples"], ["output"]);
  const examples = rows.map(({ cells, at: row }) => {
    const answer = answers.get(cells.get("answer")?.trim().toLowerCase() ?? "");
    const missing = ["output", ...labelsIn(judge.rubric)].find((name) => typeof cells.get(name) !== "string");
    if (answer === undefined || missing) {
      const message = missing ? `This example has no "${missing}".` : 'This example\'s "answer" is neither yes nor no.';
      const hint = "Each example has an `output`, an `answer` of yes or no, and any label that the rubric names.";
      throw new InputError({ code: "bad-example", at: row, message, hint });
    }
    const labels = Object.fromEntries(labelsIn(judge.rubric).map((name) => [name, cells.get(name)?.trim() ?? ""]));
    return { input: cells.get("input") ?? "", labels, output: cells.get("output") ?? "", answer };
  });
  if (new Set(examples.map(({ answer }) => answer)).size < 2) {
    const message = "These examples can't test a judge: one that always says the same would agree with them all.";
    throw new InputError({ code: "bad-example", at: { file }, message, hint: "Add examples of both yes and no." });
  }
  return { ...judge, calibration: { agreement: normalised(keys.agreement ?? "0.9"), examples } };
}
