import { InputError } from "../../common/errors.ts";
import { listed, oneLine, quoted } from "../../common/text.ts";
import type { Json } from "../../input/json.ts";
import { field, textAt } from "./json.ts";
import { add, type Cases, composed, type Layout, type Mark, type ResultArm, type ResultTable } from "./run.ts";
import { notAScore, scoreIn } from "./score.ts";

/** One trial, as another tool recorded it. */
export interface LoggedTrial {
  id: string;
  /** Only where the file holds several arms. */
  arm?: string;
  repeat?: string;
  content?: string;
  /** What `--case` and `--cluster` may name. */
  fields: Json;
  scores: Json;
  /** Why a score is not to be believed, by its name. */
  faults?: Record<string, string>;
  /** A `limit` leaves a score standing; the others replace it. */
  trouble?: { mark: Exclude<Mark, "pass" | "fail">; reason: string };
  file?: string;
  line?: number;
}

/** Another tool's record of a run. */
export interface ResultLog {
  entries: LoggedTrial[];
  /** The score that the tool itself goes by, where it has others beside it. */
  mainScore?: string;
  /** A score may apply to only some of the cases. */
  sparse?: boolean;
  unfinished?: boolean;
  traits?: Record<string, string>;
  id?: string;
  notes?: string[];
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
    const arm = arms.get(entry.arm ?? "") ?? { name: entry.arm ?? "", file, trials: [], unfinished: log.unfinished };
    arms.set(arm.name, arm);
    // A repeat's number is its place among those of the tool's own id.
    const label = id === entry.id ? repeat : undefined;
    const { mark, reason } = marked(entry.file ?? file, entry, name, log, layout);
    add(arm, number, {
      mark,
      reason: reason && oneLine(reason),
      repeat: label,
      content: entry.content,
      line,
      earlier: undefined,
    });
  }
  const { traits = {}, id, notes = [] } = log;
  return { outcome: name, arms: [...arms.values()], traits, id, notes };
}

function marked(
  file: string,
  entry: LoggedTrial,
  name: string | undefined,
  log: ResultLog,
  layout: Layout,
): { mark: Mark; reason?: string } {
  const { trouble } = entry;
  if (trouble && trouble.mark !== "limit") return trouble;
  if (name === undefined) return trouble ?? { mark: "error", reason: "no score" };
  const fault = textAt(entry.faults, name);
  if (fault) return { mark: fault === "excluded" ? "skipped" : "fault", reason: fault };
  if (log.sparse && !Object.hasOwn(entry.scores, name)) return { mark: "skipped" };
  const text = textAt(entry.scores, name);
  const score = scoreIn(text, layout.passAt);
  if (score === undefined) throw notAScore(text, name, entry.id, { file, line: entry.line });
  if (score === "blank" || score === "error") return trouble ?? { mark: "error", reason: "no score" };
  return { mark: score, reason: trouble?.reason };
}

/** Undefined if no trial was scored at all. */
function scoreName(file: string, log: ResultLog, { pass = [] }: Layout): string | undefined {
  const names = [...new Set(log.entries.flatMap(({ scores }) => Object.keys(scores)))];
  const usual = names.filter((name) => name === log.mainScore || !names.includes(log.mainScore ?? ""));
  const found = pass.length > 0 ? names.filter((name) => pass.includes(name)) : usual;
  if (names.length === 0 || found.length === 1) return found[0];
  const missing = found.length === 0;
  throw new InputError({
    code: missing ? "no-score" : "several-scores",
    at: { file },
    message: `This run has ${missing ? `no score ${listed(pass)}; it has` : "these scores:"} ${listed(names, 20)}.`,
    hint: "Choose one with --pass.",
  });
}

function fieldReader(
  file: string,
  log: ResultLog,
  name: string | undefined,
  flag: string,
): (entry: LoggedTrial) => string | undefined {
  if (name === undefined) return () => undefined;
  if (log.entries.some(({ fields }) => field(fields, name) !== undefined)) return ({ fields }) => textAt(fields, name);
  const names = [...new Set(log.entries.flatMap(({ fields }) => Object.keys(fields)))];
  throw new InputError({
    code: "no-column",
    at: { file },
    message: `The trials of this run have no field ${quoted(name)}; they have ${listed(names, 20)}.`,
    hint: `Give ${flag} one of those.`,
  });
}
