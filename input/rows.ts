import { extname } from "node:path";
import { visit } from "jsonc-parser";
import { isLosslessNumber, isNumber, LosslessNumber, parse, stringify } from "lossless-json";
import { InputError, messageOf, type Place } from "../common/errors.ts";
import { checkJsonSize, tooLarge } from "./limits.ts";
import { jsonLines } from "./lines.ts";
import { columnKey, readTable } from "./table.ts";
import { lineAt, readText, readUtf8 } from "./text.ts";
import { type KeyPath, parseYaml, type Yaml } from "./yaml.ts";

/** One record of a user's file. Each value is text as it was typed; a list or an object is JSON; null is null. */
export interface Row {
  cells: Map<string, string | null>;
  at: Place;
}

const maxCells = 20_000_000;
const maxMillionValues = 10;

type Take = (row: Row) => void;

/** Reads a table, or a list of objects in JSON Lines, JSON or YAML. A table's header has one of the `wanted` columns. */
export function readRows(file: string, wanted: readonly string[], maxRows = 2_000_000): Row[] {
  const rows: Row[] = [];
  let cells = 0;
  const take: Take = (row) => {
    cells += row.cells.size;
    if (rows.push(row) > maxRows) throw tooManyRows(row.at, maxRows);
    if (cells > maxCells) throw tooLarge(row.at, "20 million cells");
  };
  const kind = extname(file).toLowerCase();
  if (kind === ".yaml" || kind === ".yml") yamlRows(file, readText(file, 16), take);
  else if (kind === ".json") jsonRows(file, readText(file, 128), maxRows, take);
  else if (kind === ".jsonl" || kind === ".ndjson") jsonLinesRows(file, readUtf8(file, 128), take);
  else if ([".csv", ".tsv", ".tab", ".txt"].includes(kind)) tableRows(file, readText(file, 128), wanted, take);
  else {
    const hint = "Name a file that is saved as .csv, .tsv, .jsonl, .json or .yaml.";
    const message = `lab can't read rows from ${kind ? `a "${kind}" file` : "a folder, or a file with no extension"}.`;
    throw new InputError({ code: "unknown-format", at: { file }, message, hint });
  }
  return rows;
}

function tooManyRows(at: Place, most: number): InputError {
  return tooLarge(at, `${most.toLocaleString("en-US")} rows`);
}

function tableRows(file: string, text: string, wanted: readonly string[], take: Take): void {
  readTable(file, text, {
    isHeader: (columns) => wanted.some((column) => columns.includes(column)),
    wanted: `the column "${wanted[0]}"`,
    start(columns) {
      const keys = columns.map(columnKey);
      return (cells, line) =>
        take({ cells: new Map(keys.map((key, index) => [key, cells[index] ?? ""])), at: { file, line } });
    },
  });
}

function rowOf(item: unknown, at: Place): Row {
  if (typeof item !== "object" || item === null || Array.isArray(item) || isLosslessNumber(item)) {
    const message = `Each item must have keys and values, and this one is ${stringify(item)?.slice(0, 60)}.`;
    throw new InputError({ code: "bad-row", at, message, hint: 'Write it as { "input": "…" }.' });
  }
  const cells: Row["cells"] = new Map();
  for (const [name, value] of Object.entries(item)) {
    const key = columnKey(name);
    if (cells.has(key)) {
      throw new InputError({
        code: "repeated-column",
        at,
        message: `Two keys are named "${key}".`,
        hint: "Rename one.",
      });
    }
    const text = typeof value === "string" ? value : (stringify(value) ?? "");
    if (/\p{Surrogate}/u.test(text)) {
      const message = `"${name}" holds half of a Unicode character.`;
      throw new InputError({ code: "bad-row", at, message, hint: "Remove the lone \\uD800 to \\uDFFF escape." });
    }
    cells.set(key, value === null ? null : text);
  }
  return { cells, at };
}

/** Numbers keep their digits: a label of 1.10 is not 1.1. */
function parseAsTyped(file: string, text: string, firstLine: number): unknown {
  try {
    return parse(text);
  } catch (error) {
    const [, cause = messageOf(error), position = 0] = /^(.*) at position (\d+)$/s.exec(messageOf(error)) ?? [];
    throw new InputError({
      code: "bad-json",
      at: { file, line: firstLine + lineAt(text, Number(position)) - 1 },
      message: `This is not valid JSON: ${cause}.`,
      hint: "A .json file holds one list of objects; a .jsonl file holds one whole object on each line.",
    });
  }
}

/** The list that a file holds, alone or under its only list-valued key. */
function listIn(file: string, value: unknown): { items: unknown[]; path: string[] } {
  if (Array.isArray(value)) return { items: value, path: [] };
  const isMap = typeof value === "object" && value !== null;
  const [list, other] = Object.entries(isMap ? value : {}).filter(([, each]) => Array.isArray(each));
  if (list && !other) return { items: list[1], path: [list[0]] };
  const hint = 'Write a list of objects, such as [{ "input": "…" }].';
  throw new InputError({ code: "not-a-list", at: { file }, message: "This file does not hold one list.", hint });
}

function jsonRows(file: string, text: string, maxRows: number, take: Take): void {
  checkJsonSize({ file, line: 1 }, text, maxMillionValues);
  // This pass builds no values, so too many rows are refused before they fill the memory.
  const lines = new Map<string | number | undefined, number[]>();
  visit(text, {
    onObjectBegin(_offset, _length, line, _column, pathHere) {
      const [index, list, ...deeper] = pathHere().reverse();
      if (typeof index !== "number" || typeof list === "number" || deeper.length > 0) return;
      if (index >= maxRows) throw tooManyRows({ file, line: line + 1 }, maxRows);
      const own = lines.get(list) ?? [];
      own[index] = line + 1;
      lines.set(list, own);
    },
  });
  const { items, path } = listIn(file, parseAsTyped(file, text, 1));
  for (const [index, item] of items.entries()) take(rowOf(item, { file, line: lines.get(path[0])?.[index] }));
}

function jsonLinesRows(file: string, utf8: Buffer, take: Take): void {
  const parseLine = (text: string, line: number): unknown => {
    checkJsonSize({ file, line }, text, maxMillionValues);
    return parseAsTyped(file, text, line);
  };
  for (const [item, line] of jsonLines(utf8, parseLine)) take(rowOf(item, { file, line }));
}

function yamlRows(file: string, text: string, take: Take): void {
  const yaml = parseYaml(file, text);
  const { items, path } = listIn(file, yaml.value);
  for (const [index, item] of items.entries())
    take(rowOf(asTyped(yaml, item, [...path, index], 0), yaml.locate([...path, index])));
}

/** Keeps each number as it was typed. `007` is no number in JSON, so it becomes text. An empty cell is empty text. */
function asTyped(yaml: Yaml, value: unknown, path: KeyPath, depth: number): unknown {
  if (typeof value === "string") return value;
  if (typeof value === "object" && value !== null) {
    const inner = (item: unknown, key: string | number): unknown => asTyped(yaml, item, [...path, key], depth + 1);
    if (Array.isArray(value)) return value.map(inner);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item, key)]));
  }
  const typed = yaml.typed(path) ?? "";
  if (typeof value === "number") return isNumber(typed) ? new LosslessNumber(typed) : typed;
  return depth === 1 && (value !== null || typed === "") ? typed : value;
}
