import canonicalize from "canonicalize";
import { oneLine } from "../../common/text.ts";
import type { Json } from "../../input/json.ts";
import { field, fieldsAt, listAt, numberAt, textAt } from "../read/json.ts";
import type { LoggedTrial, ResultLog } from "../read/log.ts";
import type { Source } from "../read/source.ts";

/** The `failureReason` of an error. A failed assertion is 1, and has an `error` text too. */
const errored = 2;

/** promptfoo adds these to a test's variables, and they differ from run to run. */
const runtimeVariable = /^(__|_conversation$|sessionIds?$)/;

export function isPromptfoo({ json, firstRow }: Source): boolean {
  return isWholeEval(json) || (field(firstRow, "promptIdx") !== undefined && field(firstRow, "testIdx") !== undefined);
}

function isWholeEval(json: unknown): boolean {
  return Array.isArray(field(json, "results", "results")) && field(json, "results", "version") !== undefined;
}

export function readPromptfoo({ json, rows }: Source): ResultLog {
  const results = isWholeEval(json) ? listAt(json, "results", "results") : Array.from(rows(), ([row]) => row);
  return { ...promptfooLog(results), id: textAt(json, "evalId") || undefined };
}

export function promptfooLog(results: readonly unknown[]): ResultLog {
  // Rows are written as they end, which may depend on how they end.
  const rows = results.toSorted(
    (a, b) => numberAt(a, "promptIdx") - numberAt(b, "promptIdx") || numberAt(a, "testIdx") - numberAt(b, "testIdx"),
  );
  const columns = new Map(rows.map((row) => [columnOf(row), row]));
  const names = armNames(columns);
  const [only] = columns.values();
  return {
    entries: rows.map((row) => ({ ...entryOf(row), arm: names.get(columnOf(row)) })),
    mainScore: "success",
    sparse: true,
    traits: columns.size === 1 ? { provider: providerOf(only), prompt: promptOf(only) } : {},
  };
}

function columnOf(row: unknown): string {
  return textAt(row, "promptIdx") || `${providerOf(row)} ${promptOf(row)}`;
}

function providerOf(row: unknown): string {
  return textAt(row, "provider", "label") || textAt(row, "provider", "id");
}

/** A prompt from a file is labelled with the file's name and then its whole text. */
function promptOf(row: unknown): string {
  return oneLine(textAt(row, "prompt", "label").replace(/^(\S+\.\w+): [\s\S]*/, "$1"), 40);
}

function armNames(columns: ReadonlyMap<string, unknown>): Map<string, string> {
  const rows = [...columns.values()];
  const both = (row: unknown): string => `${providerOf(row)} / ${promptOf(row)}`;
  const nameOf = [providerOf, promptOf, both].find((name) => new Set(rows.map(name)).size === rows.length);
  return new Map([...columns].map(([key, row], at) => [key, nameOf ? nameOf(row) : `${both(row)} #${at + 1}`]));
}

/** Readable, as `id=c7, topic=tax`, and yet different for different variables. */
function idOf(vars: Json): string {
  const text = (value: unknown): string | undefined =>
    typeof value === "string" && !/[=",]/.test(value) ? value : canonicalize(value);
  return Object.keys(vars)
    .sort()
    .map((name) => `${name}=${text(vars[name])}`)
    .join(", ");
}

function entryOf(row: unknown): LoggedTrial {
  const given =
    field(row, "testCase", "vars") === undefined ? fieldsAt(row, "vars") : fieldsAt(row, "testCase", "vars");
  const vars = Object.fromEntries(Object.entries(given).filter(([name]) => !runtimeVariable.test(name)));
  const description = textAt(row, "testCase", "description");
  const assertions = JSON.stringify(
    listAt(row, "testCase", "assert").map((one) => ["type", "value", "threshold"].map((key) => textAt(one, key))),
  );
  // Before `failureReason` existed, an error was a row that had not been graded.
  const failure = field(row, "failureReason") ?? (field(row, "error") && !field(row, "gradingResult") ? errored : 0);
  const graderFailed = listAt(row, "gradingResult", "componentResults").some((part) =>
    field(part, "metadata", "graderError"),
  );
  const reason = textAt(row, "error") || "error";
  return {
    id: idOf(vars) || description || assertions,
    content: assertions,
    input: textAt(vars, "input") && JSON.stringify({ ...vars, id: undefined }),
    record: row,
    fields: { ...fieldsAt(row, "testCase", "metadata"), description, ...vars },
    scores: { ...fieldsAt(row, "namedScores"), success: field(row, "success"), score: field(row, "score") },
    trouble:
      numberAt(failure) === errored
        ? { mark: "error", reason }
        : graderFailed && field(row, "success") !== true
          ? { mark: "fault", reason }
          : undefined,
  };
}
