import { isObject } from "../../input/json.ts";
import { readTable } from "../../input/table.ts";
import { findColumns, isHeader, wantedColumns } from "../read/columns.ts";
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
  const tables: TableReader[] = [];
  readTable(file, source.takeText(), {
    wanted: wantedColumns(layout),
    hint: "Name the columns with --case, --arm and --pass, or see `lab analyze --help` for the other formats.",
    isHeader: (keys) => isHeader(keys, layout),
    start(names) {
      const columns = findColumns(file, { names, objects: new Set(), nested: new Set() }, layout);
      const table = new TableReader(file, columns, layout, cases);
      tables.push(table);
      return (cells, line) => table.take(cells, line);
    },
  });
  const [table] = tables;
  if (!table) throw new Error("The table had a header but was never started.");
  return table.finish();
}
