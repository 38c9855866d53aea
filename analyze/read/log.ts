import { InputError } from "../../common/errors.ts";
import { listed, oneLine, quoted } from "../../common/text.ts";
import type { Json } from "../../input/json.ts";
import { fieldNamed, textAt } from "./json.ts";
import { add, type Cases, composed, type Layout, label, type Mark, type ResultArm, type ResultTable } from "./run.ts";
import { notAScore, readScore } from "./score.ts";
import { isPassName, unclearScore } from "./score-names.ts";

/** One trial, as another tool recorded it. */
export interface LoggedTrial {
  id: string;
  /** Only where the file holds several arms. */
  arm?: string;
  repeat?: string;
  content?: string;
  /** All that the subject was given, to tell copies of a case by. */
  input?: string;
  /** What `--case` and `--cluster` may name. */
  fields: Json;
  scores: Json;
  /** The tool's own record, in which a user may name any other number, such as a cost. */
  record?: unknown;
  /** Why a score is not to be believed, by its name. */
  faults?: Record<string, string>;
  /** A `limit` leaves a score standing; the others replace it. */
  trouble?: { mark: Exclude<Mark, "pass" | "fail" | "scored">; reason: string };
  /** Where this is no test but a module that failed to load, the start of the ids of its tests. */
  module?: string;
  file?: string;
  line?: number;
}

/** Another tool's record of a run. */
export interface ResultLog {
  entries: LoggedTrial[];
  /** The score that the tool itself goes by, where it has others beside it. */
  mainScore?: string;
  /** Scores whose values say which way is better, as grades of "correct" and "incorrect" do. */
  grades?: ReadonlySet<string>;
  /** A score may apply to only some of the cases. */
  sparse?: boolean;
  /** How many planned trials each arm lacks, where the log does not say which. */
  unreached?: number;
  traits?: Record<string, string>;
  id?: string;
  notes?: string[];
  scope?: string;
}

export function fromLog(file: string, log: ResultLog, layout: Layout, cases: Cases): ResultTable {
  const name = scoreName(file, log, layout);
  const idOf = fieldReader(file, log, layout.case, "--case");
  const clusterOf = fieldReader(file, log, layout.cluster, "--cluster");
  const arms = new Map<string, ResultArm>();
  for (const entry of log.entries) {
    const { line, repeat } = entry;
    const id = composed(idOf(entry) ?? entry.id);
    const cluster = clusterOf(entry);
    // A trial that never ran has no fields; its case is known only if another trial names it.
    const neverRan = Object.keys(entry.fields).length <= 1 && entry.trouble !== undefined;
    if (id === "") {
      if (neverRan) continue;
      const message = `A trial has nothing for ${quoted(layout.case ?? "its case")}.`;
      const at = { file: entry.file ?? file, line };
      throw new InputError({ code: "empty-cell", at, message, hint: "Give --case a field that every trial has." });
    }
    const number = cases.number(id, neverRan ? cluster || undefined : cluster, entry.file ?? file, line);
    const arm = arms.get(entry.arm ?? "") ?? { name: entry.arm ?? "", file, trials: [], unreached: log.unreached };
    arms.set(arm.name, arm);
    cases.noteInput(number, entry.input);
    for (const [key, value] of Object.entries(entry.fields)) {
      if (key === "input" || value === undefined || typeof value === "object") continue;
      const column = cases.column(key);
      column.isField = true;
      label(column, number, String(value));
    }
    const { mark, value, reason } = marked(entry.file ?? file, entry, name, log, layout);
    add(arm, number, {
      mark,
      value,
      reason: reason && oneLine(reason),
      // A repeat's number is its place among those of the tool's own id.
      repeat: id === entry.id ? repeat : undefined,
      content: entry.content,
      line,
      earlier: undefined,
    });
    if (entry.module) {
      arm.brokenModules ??= [];
      arm.brokenModules.push({
        name: entry.module,
        number,
        reason: oneLine(`${entry.module}: ${reason ?? "failed to load"}`),
      });
    }
  }
  const { traits = {}, id, notes = [], scope } = log;
  return { outcome: name, arms: [...arms.values()], traits, id, notes, scope };
}

function marked(
  file: string,
  entry: LoggedTrial,
  name: string | undefined,
  log: ResultLog,
  layout: Layout,
): { mark: Mark; value?: number; reason?: string } {
  const { trouble } = entry;
  if (trouble && trouble.mark !== "limit") return trouble;
  if (name === undefined) return trouble ?? { mark: "error", reason: "no score" };
  const fault = textAt(entry.faults, name);
  if (fault) return { mark: fault === "excluded" ? "skipped" : "fault", reason: fault };
  const isScore = Object.hasOwn(entry.scores, name);
  const text = isScore ? textAt(entry.scores, name) : textAt(fieldNamed(entry.record, name));
  if (log.sparse && !isScore && text === "") return { mark: "skipped" };
  // A trial that a limit cut short is cheap and quick, so its number must not count in its favour.
  if (trouble && layout.better === "lower") return trouble;
  const score = readScore(text, layout);
  if (score === undefined) throw notAScore(text, name, entry.id, { file, line: entry.line }, layout);
  if (score === "blank" || score === "error") return trouble ?? { mark: "error", reason: "no score" };
  const reason = trouble?.reason;
  return typeof score === "number" ? { mark: "scored", value: score, reason } : { mark: score, reason };
}

/** Undefined if no trial was scored at all. */
function scoreName(file: string, log: ResultLog, { pass = [], better, passAt }: Layout): string | undefined {
  const names = [...new Set(log.entries.flatMap(({ scores }) => Object.keys(scores)))];
  const usual = names.filter((name) => name === log.mainScore || !names.includes(log.mainScore ?? ""));
  const named = names.filter((name) => pass.includes(name));
  const isRecorded = (name: string): boolean =>
    log.entries.some(({ record }) => fieldNamed(record, name) !== undefined);
  const found = pass.length === 0 ? usual : named.length > 0 ? named : [...new Set(pass)].filter(isRecorded);
  const [name] = found;
  if (name !== undefined && found.length === 1 && pass.length === 0) {
    const holdsPasses = log.grades?.has(name) || isPassName(name.split(",")[0] ?? "");
    if (holdsPasses ? better === "lower" : (better ?? passAt) === undefined) throw unclearScore(file, names);
  }
  if (names.length === 0 || found.length === 1) return name;
  const missing = found.length === 0;
  throw new InputError({
    code: missing ? "no-score" : "several-scores",
    at: { file },
    message: `This run has ${missing ? `no score ${listed(pass)}; it has` : "these scores:"} ${listed(names, 40)}.`,
    hint: `Choose one with ${better ? "--score" : "--pass"}.`,
  });
}

function fieldReader(
  file: string,
  log: ResultLog,
  name: string | undefined,
  flag: string,
): (entry: LoggedTrial) => string | undefined {
  if (name === undefined) return () => undefined;
  const find = ({ fields, record }: LoggedTrial): unknown => fieldNamed(fields, name) ?? fieldNamed(record, name);
  if (log.entries.some((entry) => find(entry) !== undefined)) return (entry) => textAt(find(entry));
  const names = [...new Set(log.entries.flatMap(({ fields }) => Object.keys(fields)))];
  throw new InputError({
    code: "no-column",
    at: { file },
    message: `The trials of this run have no field ${quoted(name)}; they have ${listed(names, 20)}.`,
    hint: `Give ${flag} one of those.`,
  });
}
