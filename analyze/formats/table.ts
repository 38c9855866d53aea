import { InputError } from "../../common/errors.ts";
import { quoted } from "../../common/text.ts";
import { isObject } from "../../input/json.ts";
import { readTable } from "../../input/table.ts";
import { findColumns, isHeader, wantedColumns } from "../read/columns.ts";
import { type DecimalMark, isAmbiguous, marksOf, plainNumber } from "../read/decimal-mark.ts";
import type { Cases, Layout, ResultTable } from "../read/run.ts";
import type { Source } from "../read/source.ts";
import { TableReader } from "../read/table-reader.ts";
import { readJsonTable } from "./json-table.ts";

export function isTable(source: Source): boolean {
  return !source.names && !isObject(source.json);
}

/** CSV, TSV, JSON Lines or a JSON list. */
export function readResultTable(source: Source, layout: Layout, cases: Cases): ResultTable {
  const file = source.path;
  if (source.isJson) return readJsonTable(file, source.rows, layout, cases);
  const text = source.takeText();
  const header = {
    wanted: wantedColumns(layout),
    hint: "Name the columns with --case, --arm and --pass, or see `lab analyze --help` for the other formats.",
    isHeader: (keys: readonly string[]) => isHeader(keys, layout),
  };
  /** The decimal marks that the scores show beyond doubt. It reads the table again, so it is asked only at need. */
  const findMarks = (scores: readonly number[]): DecimalMark[] => {
    const shown = new Set<DecimalMark>();
    const see = (cells: readonly string[]): void => {
      for (const [mark, other] of scores.map((at) => marksOf(cells[at] ?? ""))) if (mark && !other) shown.add(mark);
    };
    readTable(file, text, { ...header, start: () => see });
    return [...shown];
  };

  const tables: TableReader[] = [];
  readTable(file, text, {
    ...header,
    start(names, separator) {
      const columns = findColumns(file, { names, objects: new Set(), nested: new Set() }, layout);
      const table = new TableReader(file, columns, layout, cases);
      tables.push(table);
      if ((layout.better ?? layout.passAt) === undefined) return (cells, line) => table.take(cells, line);
      let marks: DecimalMark[] | undefined;
      const plain = (cell: string, line: number): string => {
        if (!isAmbiguous(cell)) return plainNumber(cell);
        // Countries that write decimal commas separate their columns with semicolons.
        if (separator === "," && cell.includes(".")) return cell;
        marks ??= findMarks(columns.scores);
        if (marks.length === 1) return plainNumber(cell, marks[0]);
        if (marks.length === 0 && separator !== ";" && cell.includes(".")) return cell;
        throw ambiguousNumber(cell, file, line);
      };
      return (cells, line) =>
        table.take(
          cells.map((cell, at) => (columns.scores.includes(at) ? plain(cell, line) : cell)),
          line,
        );
    },
  });
  const [table] = tables;
  if (!table) throw new Error("The table had a header but was never started.");
  return table.finish();
}

function ambiguousNumber(cell: string, file: string, line: number): InputError {
  return new InputError({
    code: "ambiguous-number",
    at: { file, line },
    message: `${quoted(cell)} could have a decimal mark or a separator of thousands, and the other scores don't show which.`,
    hint: "Save the numbers with no separator of thousands, and with more or fewer than three decimals.",
  });
}
