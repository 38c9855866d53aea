import { InputError } from "../../common/errors.ts";
import { counted } from "../../common/text.ts";
import { isObject, type Json } from "../../input/json.ts";
import { tooLarge } from "../../input/limits.ts";
import { field, fieldsAt, listAt, numberAt, textAt } from "../read/json.ts";
import type { LoggedTrial, ResultLog } from "../read/log.ts";
import type { Source } from "../read/source.ts";

const letters = new Map<unknown, number>([
  ["C", 1],
  ["P", 0.5],
  ["I", 0],
  ["N", 0],
]);
const notTheSubjects = ["grader_failed", "scoring_failed", "excluded"];

/** An `.eval` log's summaries cut texts at 5,120 characters, and must compare equal to a `.json` log's. */
const charactersCompared = 5000;

export function isInspect({ json }: Source): boolean {
  return field(json, "eval", "task") !== undefined && field(json, "version") !== undefined;
}

export function readInspect({ path, json }: Source): ResultLog {
  return inspectLog(path, json, listAt(json, "samples"));
}

export function inspectLog(file: string, header: unknown, samples: readonly unknown[]): ResultLog {
  const status = textAt(header, "status") || "started";
  if (samples.length === 0) {
    throw new InputError({
      code: "no-trials",
      at: { file },
      message: `This Inspect AI log holds no samples; its status is "${status}".`,
      hint: "Let the eval finish, and don't give it --no-log-samples.",
    });
  }
  const finished = status === "success";
  const grades = new Set<string>();
  const entries = samples.map((sample) => entryOf(sample, grades));
  const notes: string[] = [];
  if (!finished) {
    const missing = neverRun(file, header, entries);
    notes.push(
      `${file} is unfinished (status "${status}"), with ${counted(missing.length, "planned trial")} not in it.`,
    );
    for (const entry of missing) entries.push(entry);
  }
  const spec = fieldsAt(header, "eval");
  const settings = (...path: string[]): [string, string][] =>
    Object.keys(fieldsAt(spec, ...path)).map((key) => [`${path[0]}.${key}`, textAt(spec, ...path, key)]);
  const solvers = listAt(header, "plan", "steps").map((step) => textAt(step, "solver"));
  return {
    entries,
    grades,
    id: textAt(spec, "eval_id") || undefined,
    traits: {
      model: textAt(spec, "model"),
      ...Object.fromEntries(settings("task_args").map(([key, value]) => [key, labelled(key, value)])),
      solver: solvers.join("+"),
      task: textAt(spec, "task"),
    },
    notes,
  };
}

/** "wide" stands alone as an arm's name; "0.7" needs to say what it is. */
function labelled(key: string, value: string): string {
  return /^(?!true$|false$)\p{L}/u.test(value) ? value : `${key.replace("task_args.", "")}=${value}`;
}

/** Adds to `grades` the scores that are given as letters. */
function entryOf(sample: unknown, grades: Set<string>): LoggedTrial {
  const id = textAt(sample, "id");
  const scores: Json = {};
  const faults: Record<string, string> = {};
  for (const [scorer, score] of Object.entries(fieldsAt(sample, "scores"))) {
    const value = field(score, "value");
    const parts = isObject(value) ? Object.entries(value) : [[undefined, value] as const];
    const reason = textAt(score, "reason") || textAt(score, "metadata", "unscored_reason");
    for (const [key, part] of parts) {
      const name = key === undefined ? scorer : `${scorer}.${key}`;
      scores[name] = letters.get(part) ?? part;
      if (letters.has(part)) grades.add(name);
      if (notTheSubjects.includes(reason)) faults[name] = reason;
    }
  }
  const input = inputOf(field(sample, "input"));
  const target = [field(sample, "target") ?? []].flat().map((one) => textAt(one).slice(0, charactersCompared));
  return {
    id,
    repeat: textAt(sample, "epoch"),
    content: JSON.stringify([input, target]),
    input: wholeInputOf(sample),
    record: sample,
    fields: { ...fieldsAt(sample, "metadata"), id, input, target: target.join(", ") },
    scores,
    faults,
    trouble: troubleOf(sample),
  };
}

/** Messages get new ids in each run, and a system message is often the change under test. */
function inputOf(input: unknown): string {
  if (!Array.isArray(input)) return textAt(input).slice(0, charactersCompared);
  return input
    .filter((message) => field(message, "role") !== "system")
    .flatMap((message) => [field(message, "content")].flat())
    .map((part) => (typeof part === "string" ? part : textAt(part, "text")).slice(0, charactersCompared))
    .filter((text) => !/^(\(\w+\))?$/.test(text))
    .join("\n");
}

/** Undefined where a summary has cut the text or left out an image, since two such inputs may differ unseen. */
function wholeInputOf(sample: unknown): string | undefined {
  const input = field(sample, "input");
  const parts = Array.isArray(input) ? input.flatMap((message) => [field(message, "content")].flat()) : [input];
  const texts = parts.map((part) => textAt(field(part, "text") ?? part));
  const isSummary = field(sample, "messages") === undefined;
  if (isSummary && texts.some((text) => text.length > charactersCompared || /^\(\w+\)$/.test(text))) return undefined;
  return [...texts, ...["target", "choices", "files", "sandbox", "setup"].map((key) => textAt(sample, key))].join("\n");
}

function troubleOf(sample: unknown): LoggedTrial["trouble"] {
  if (field(sample, "invalidation")) return { mark: "fault", reason: "invalidated" };
  if (field(sample, "error") !== undefined) {
    const reason = textAt(sample, "error", "message") || textAt(sample, "error");
    return reason.startsWith("CancelledError") ? { mark: "fault", reason: "cancelled" } : { mark: "error", reason };
  }
  const limit = textAt(sample, "limit", "type") || textAt(sample, "limit");
  return limit ? { mark: "limit", reason: `${limit} limit` } : undefined;
}

/** The trials that end first are no fair sample of a run, so those that it never reached must be accounted for. */
function neverRun(file: string, header: unknown, entries: readonly LoggedTrial[]): LoggedTrial[] {
  const seen = new Set(entries.map(({ id, repeat }) => `${repeat} ${id}`));
  const epochs = Math.min(numberAt(header, "eval", "config", "epochs") || 1, 10_000);
  const trouble = { mark: "fault", reason: "the run did not finish" } as const;
  const ids = listAt(header, "eval", "dataset", "sample_ids");
  if (ids.length * epochs > 2e6) throw tooLarge({ file }, "2 million planned trials");
  return ids
    .map((id) => textAt(id))
    .flatMap((id) => Array.from({ length: epochs }, (_, at) => ({ id, repeat: String(at + 1) })))
    .filter(({ id, repeat }) => !seen.has(`${repeat} ${id}`))
    .map(({ id, repeat }) => ({ id, repeat, fields: { id }, scores: {}, trouble }));
}
