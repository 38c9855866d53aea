import { InputError } from "../../common/errors.ts";
import { listed, quoted } from "../../common/text.ts";
import { isObject, type Json } from "../../input/json.ts";
import { columnKey } from "../../input/table.ts";
import { findColumns, isHeader, wantedColumns } from "../read/columns.ts";
import { field, textOn } from "../read/json.ts";
import type { Cases, Layout, ResultTable } from "../read/run.ts";
import type { Header } from "../read/score-columns.ts";
import { isPassName } from "../read/score-names.ts";
import type { Rows } from "../read/source.ts";
import { TableReader } from "../read/table-reader.ts";

/** An object may have other keys in every row. Past this many, only the nested fields that may have a job are read. */
const maxNestedColumns = 200;

/** The keys that rows have at one level, each with those inside it. */
type Keys = Map<string, Keys>;

const sampleRows = 1000;

/** A table as JSON objects, one a row. */
export function readJsonTable(file: string, rows: Rows, layout: Layout, cases: Cases): ResultTable {
  // The first rows nearly always have every key, which saves parsing a large file twice. Reading a row again adds
  // nothing to `cases`, so the work can start afresh if a later row has a new key, or if one was needed.
  const keys = keysOf(file, rows, sampleRows);
  try {
    const table = readRows(file, rows, keys, layout, cases);
    if (table) return table;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
  const table = readRows(file, rows, keysOf(file, rows, Infinity), layout, cases);
  if (!table) throw new Error("A row had a key that no row has.");
  return table;
}

function keysOf(file: string, rows: Rows, maxRows: number): Keys {
  const keys: Keys = new Map();
  let count = 0;
  for (const [row, line] of rows()) {
    if (!isObject(row)) {
      const hint = 'Write each row as { "case": …, "arm": …, "pass": … }.';
      throw new InputError({ code: "bad-row", at: { file, line }, message: "A row is not a JSON object.", hint });
    }
    addKeys(keys, row);
    if (++count === maxRows) break;
  }
  return keys;
}

/** Undefined if a row has a key that is not among `keys`. */
function readRows(file: string, rows: Rows, keys: Keys, layout: Layout, cases: Cases): ResultTable | undefined {
  const { header, paths } = flatten(keys, layout);
  checkHeader(file, header, layout);
  const columns = findColumns(file, header, layout);
  const table = new TableReader(file, columns, layout, cases);
  const jobs = [columns.case, columns.cluster, columns.arm, columns.error, columns.input];
  const read = paths.map((path, at) => (header.objects.has(at) && !jobs.includes(at) ? undefined : path));
  const idPath = paths[columns.case ?? -1] ?? [];
  for (const [row, line] of rows()) {
    if (!isObject(row) || addKeys(keys, row)) return undefined;
    const id = field(row, ...idPath);
    if (typeof id === "number" && Math.abs(id) > Number.MAX_SAFE_INTEGER) {
      const message = "This case's id is a number too long to be read exactly.";
      throw new InputError({ code: "bad-row", at: { file, line }, message, hint: "Put the ids in quotes." });
    }
    table.take(
      read.map((path) => (path ? textOn(row, path) : "")),
      line,
    );
  }
  return table.finish();
}

/** Whether any of the keys was new. */
function addKeys(keys: Keys, value: Json): boolean {
  const known = keys.size;
  let isNewInside = false;
  for (const key in value) {
    let inside = keys.get(key);
    if (!inside) {
      inside = new Map();
      keys.set(key, inside);
    }
    const item = value[key];
    if (isObject(item) && addKeys(inside, item)) isNewInside = true;
  }
  return isNewInside || keys.size > known;
}

function flatten(top: Keys, layout: Layout): { header: Header; paths: string[][] } {
  const named = [layout.case, layout.arm, layout.cluster, layout.error, layout.pass].flatMap((names) => names ?? []);
  const parts = new Set(named.map((name) => columnKey(name).split(".").at(-1)));
  const mayHaveJob = (key: string): boolean => parts.has(columnKey(key)) || isPassName(key);
  const [objects, nested] = [new Set<number>(), new Set<number>()];
  const paths: string[][] = [];
  const visit = (keys: Keys, above: readonly string[]): void => {
    for (const [key, inside] of keys) {
      const path = [...above, key];
      if (above.length === 0 || nested.size < maxNestedColumns || path.slice(-2).some(mayHaveJob)) {
        if (inside.size > 0) objects.add(paths.length);
        if (above.length > 0) nested.add(paths.length);
        paths.push(path);
      }
      visit(inside, path);
    }
  };
  visit(top, []);
  return { header: { names: paths.map((path) => path.join(".")), objects, nested }, paths };
}

function checkHeader(file: string, { names, nested }: Header, layout: Layout): void {
  const top = names.filter((_, at) => !nested.has(at));
  const lasts = new Map(top.map((name, at) => [columnKey(name), at]));
  const twice = top.find((name, at) => lasts.get(columnKey(name)) !== at);
  if (twice !== undefined) {
    const message = `The key ${quoted(twice)} is spelt in two ways.`;
    throw new InputError({ code: "repeated-column", at: { file }, message, hint: "Spell it one way in every row." });
  }
  if (isHeader(names.map(columnKey), layout)) return;
  const message = `No row has ${wantedColumns(layout)}; the keys are ${listed(names) || "none"}.`;
  throw new InputError({ code: "no-header", at: { file }, message, hint: "Name them with --case, --arm and --pass." });
}
