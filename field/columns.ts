import { InputError } from "../common/errors.ts";
import { quoted } from "../common/text.ts";
import type { Row } from "../input/rows.ts";
import { columnKey } from "../input/table.ts";
import { suggest } from "../input/validate.ts";
import { bare, cellOf } from "./cells.ts";

/** The names that each column goes by, best first. A bare `id` is as often a row's. */
export const usualNames = {
  conversation: "conversation_id conversation conv_id session_id session thread_id thread chat_id trace_id run_id",
  time: "timestamp @timestamp ts started_at start_time created_at event_time datetime time started start date day",
  mode: "mode run_mode headless is_headless interactive is_interactive",
  category: "category task_category task_type work_type",
  source: "source user_id user customer_id customer tenant_id tenant team agent_id agent",
  model: "model model_name model_id",
  grader: "grader grader_version judge judge_model",
  feature:
    "feature features feature_id feature_name features_fired fired_features lesson lessons hook hooks hint hints fired",
  followed: "followed features_followed followed_features was_followed",
  trouble: "trouble in_trouble going_badly struggling",
  text: "text prompt user_message message input",
} as const;

type Role = keyof typeof usualNames;
type Named = Partial<Record<Role, string>>;

/** What each column of one file is for. */
export class Columns {
  readonly keys: string[];
  readonly roles: Named = {};
  readonly #rows: readonly Row[];
  readonly #file: string;

  constructor(file: string, rows: readonly Row[], named: Named) {
    const keys = new Set<string>();
    for (const { cells } of rows) for (const key of cells.keys()) keys.add(key);
    this.keys = [...keys];
    this.#rows = rows;
    this.#file = file;
    const taken = Object.values(named).map((name) => this.find(name));
    for (const role of Object.keys(usualNames) as Role[]) {
      const name = named[role];
      const found = (name === undefined ? usualNames[role].split(" ") : [name]).map((each) => this.find(each));
      this.roles[role] = found.find((key) => key !== undefined && (name !== undefined || !taken.includes(key)));
      if (name !== undefined && !this.roles[role]) throw this.missing(name);
    }
    // A spreadsheet keeps the day and the clock apart.
    const { time } = this.roles;
    const date = this.find("date");
    if (time === undefined || date === undefined || time === date) return;
    for (const row of rows) {
      const clock = cellOf(row, time) ?? "";
      if (/^\d\d?:\d\d/.test(clock)) row.cells.set(time, `${cellOf(row, date)} ${clock}`);
    }
  }

  find(name: string): string | undefined {
    const key = columnKey(name);
    if (this.keys.includes(key)) return key;
    const isNested = key.includes(".") && this.#rows.some((row) => cellOf(row, key) !== undefined);
    return isNested ? key : this.keys.find((each) => bare(each) === bare(key));
  }

  needs(role: Role): string {
    const key = this.roles[role];
    if (key !== undefined) return key;
    const hint = `Name it in lab.yaml: \`telemetry: { columns: { ${role}: NAME } }\`. ${suggest(role, this.keys)}`;
    throw new InputError({
      code: "no-column",
      at: { file: this.#file },
      message: `No column gives the ${role}.`,
      hint,
    });
  }

  missing(name: string): InputError {
    const message = `This table has no column ${quoted(name)}.`;
    return new InputError({ code: "no-column", at: { file: this.#file }, message, hint: suggest(name, this.keys) });
  }
}
