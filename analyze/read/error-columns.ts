import { InputError } from "../../common/errors.ts";
import { counted, quoted } from "../../common/text.ts";
import { columnKey } from "../../input/table.ts";
import type { ResultColumns } from "./columns.ts";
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

/** The errors that a table reports beside its scores. */
export class ErrorColumns {
  readonly #columns: ResultColumns;
  /** With an arm to a column, a row can't say whose error it was. */
  readonly #shared: boolean;
  readonly #unread: { at: number; isNamed: boolean; rows: number; text?: string; line?: number }[];

  constructor(columns: ResultColumns) {
    const { names, scores, error, status, spare } = columns;
    this.#columns = columns;
    this.#shared = scores.length > 1;
    this.#unread = [...spare, ...(this.#shared ? [error, status] : [])]
      .filter((at) => at !== undefined)
      .map((at) => ({ at, isNamed: errorName.test(columnKey(names[at] ?? "")), rows: 0 }));
  }

  /** The error of the one trial that a row holds. */
  of(cells: readonly string[]): string | undefined {
    const { error, status } = this.#columns;
    if (this.#shared) return undefined;
    const message = error === undefined ? undefined : errorIn(cells[error]?.trim());
    return message ?? (status === undefined ? undefined : statusIn(cells[status]?.trim()));
  }

  /** Takes a row in which an arm did not pass, and the score columns that are known to have had an error. */
  suspect(cells: readonly string[], errored: readonly number[], line: number | undefined): void {
    for (const column of this.#unread) {
      if (errored.some((at) => at !== column.at)) continue;
      const text = (column.isNamed ? errorIn : statusIn)(cells[column.at]?.trim());
      if (text !== undefined && column.rows++ === 0) Object.assign(column, { text: cells[column.at], line });
    }
  }

  /** Notes on the errors that were not counted. Refuses those that belong to no one arm. */
  finish(file: string, isArm: (at: number) => boolean): string[] {
    const found = this.#unread.filter(({ at, rows }) => rows > 0 && !isArm(at));
    return found.map(({ at, isNamed, rows, text = "", line }) => {
      const name = this.#columns.names[at] ?? "";
      const seen = `column ${quoted(name)} reports an error in ${counted(rows, "row")}, such as ${quoted(text)}`;
      if (!this.#shared || !(isNamed || at === this.#columns.status)) {
        const remedy = this.#shared ? 'write "error" in the arm\'s own cell' : 'put them in a column named "error"';
        return `${file}: the ${seen}, and was not read. To count them as errors, ${remedy}.`;
      }
      throw new InputError({
        code: "unclear-error",
        at: { file, line },
        message: `The ${seen}, but a row holds several arms, so it is unclear whose error it is.`,
        hint: 'Write "error" in the cell of the arm that had it, or give each trial a row: case, arm, pass, error. If only one column holds scores, name it with --pass.',
      });
    });
  }
}
