import { InputError } from "../../common/errors.ts";
import { counted, quoted, shellWord } from "../../common/text.ts";
import { columnKey } from "../../input/table.ts";
import type { ResultColumns } from "./columns.ts";
import type { Layout, ResultArm } from "./run.ts";
import { isErrorWord, scoreIn } from "./score.ts";

const errorName = /(^|[\W_])(errors?|err|exception)([\W_]?(message|msg|type))?$/;

/** An `error` column holds a message, or a yes or no. */
function errorIn(cell: string | undefined): string | undefined {
  if (!cell || cell === "-") return undefined;
  const said = scoreIn(cell, undefined);
  if (said === "blank" || /^(0|0\.0|false|no|n)$/i.test(cell)) return undefined;
  return said === "pass" ? "marked in the error column" : cell;
}

function statusIn(cell: string | undefined): string | undefined {
  return cell && isErrorWord(cell.split(":", 1)[0] ?? "") ? cell : undefined;
}

/** A row, and the arm that it belongs to, unless it holds them all. */
interface Row {
  line: number | undefined;
  number: number;
  arm: string | undefined;
}

/** The errors that a table reports beside its scores. */
export class ErrorColumns {
  readonly #columns: ResultColumns;
  /** With an arm to a column, a row can't say whose error it was. */
  readonly #shared: boolean;
  /** For a score such as `small.correct`, the column `small.error`. */
  readonly #own = new Map<number, number>();
  readonly #unread: { at: number; isNamed: boolean; rows: Row[]; text?: string }[];

  constructor(columns: ResultColumns, layout: Layout) {
    const { names, scores, arms, error, status, spare } = columns;
    this.#columns = columns;
    this.#shared = scores.length > 1;
    for (const [index, arm] of layout.error === "none" ? [] : arms.entries()) {
      const at = names.findIndex((name) => columnKey(name) === columnKey(`${arm}.error`));
      if (at >= 0) this.#own.set(scores[index] ?? -1, at);
    }
    // Once the user has said which column reports errors, no other does.
    const others = layout.error === undefined ? spare.filter((at) => ![...this.#own.values()].includes(at)) : [];
    this.#unread = [...others, ...(this.#shared ? [error, status] : [])]
      .filter((at) => at !== undefined)
      .map((at) => ({ at, isNamed: at === error || errorName.test(columnKey(names[at] ?? "")), rows: [] }));
  }

  /** The error of the trial whose score is in this column. */
  of(cells: readonly string[], score: number): string | undefined {
    const { error, status } = this.#columns;
    if (this.#shared) return this.#own.size > 0 ? errorIn(cells[this.#own.get(score) ?? -1]?.trim()) : undefined;
    const message = error === undefined ? undefined : errorIn(cells[error]?.trim());
    return message ?? (status === undefined ? undefined : statusIn(cells[status]?.trim()));
  }

  /** Takes a row in which an arm did not pass, and the score columns that are known to have had an error. */
  suspect(cells: readonly string[], errored: readonly number[], row: Row): void {
    for (const column of this.#unread) {
      if (errored.some((at) => at !== column.at)) continue;
      if ((column.isNamed ? errorIn : statusIn)(cells[column.at]?.trim()) === undefined) continue;
      column.rows.push(row);
      column.text ??= cells[column.at];
    }
  }

  /** Marks the arms' suspect cases, and gives notes on them. Refuses errors that belong to no one arm. */
  finish(file: string, isArm: (at: number) => boolean, arms: ReadonlyMap<string, ResultArm>): string[] {
    const found = this.#unread.filter(({ at, rows }) => rows.length > 0 && !isArm(at));
    return found.map(({ at, isNamed, rows, text = "" }) => {
      const name = this.#columns.names[at] ?? "";
      const seen = `column ${quoted(name)} reports an error in ${counted(rows.length, "row")}, such as ${quoted(text)}`;
      if (this.#shared && (isNamed || at === this.#columns.status)) {
        throw new InputError({
          code: "unclear-error",
          at: { file, line: rows[0]?.line },
          message: `The ${seen}, but a row holds several arms, so it is unclear whose error it is.`,
          hint: 'Write "error" in the cell of the arm that had it, or give each trial a row: case, arm, pass, error. If only one column holds scores, name it with --pass. If these are no errors, give --error none.',
        });
      }
      for (const row of rows) {
        for (const arm of row.arm === undefined ? arms.values() : [arms.get(row.arm)]) {
          if (arm) arm.suspects = (arm.suspects ?? new Map<number, string>()).set(row.number, name);
        }
      }
      const remedy = this.#shared ? 'write "error" in the arm\'s own cell' : `give --error ${shellWord(name)}`;
      return `${file}: the ${seen}, and was not read. To count them as errors, ${remedy}; if they are none, give --error none.`;
    });
  }
}
