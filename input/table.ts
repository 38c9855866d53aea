import Papa from "papaparse";
import { InputError } from "../common/errors.ts";
import { hasOver, tooLarge } from "./limits.ts";

interface TableReader {
  /** Whether these column names, in lower case, are the header. A title may stand above it. */
  isHeader(columns: readonly string[]): boolean;
  /** What the header must have, for the message when there is none. */
  wanted: string;
  /** What to do then, if there is more to say than "add one". */
  hint?: string;
  /** Several columns may have one name. */
  mayRepeat?: boolean;
  /** Gets the columns' names as typed, and returns what takes each row that is not empty. */
  start(columns: readonly string[], separator: string): (cells: readonly string[], line: number) => void;
}

const linesAboveHeader = 20;
const separators = [",", "\t", ";", "|"];
const maxSeparators = 1_000_000;

export function columnKey(name: string): string {
  return name.trim().toLowerCase();
}

/** Reads CSV or TSV. The separator is the header's, since the rows' own text may be full of others. */
export function readTable(file: string, saved: string, reader: TableReader): void {
  // The first line end is the file's own; another kind may be a cell's.
  const [lineEnd = "\n"] = /\r{0,2}\n|\r/.exec(saved) ?? [];
  const text = saved.replace(lineEnd === "\r" ? /\r\n?/g : /\r{1,2}\n/g, "\n");
  checkWidth(file, text);
  const header = findHeader(file, text, reader);
  const { columns } = header;
  const named = [...columns.keys()].filter((index) => columns[index] !== "");
  const take = reader.start(
    named.map((index) => columns[index] ?? ""),
    header.delimiter,
  );
  const body = text.slice(header.end);
  let line = header.line + 1;
  let offset = 0;

  const refuse = (code: string, message: string, hint: string): never => {
    throw new InputError({ code, at: { file, line }, message, hint });
  };
  Papa.parse<string[]>(body, {
    delimiter: header.delimiter,
    newline: "\n",
    // The fast mode splits the whole text at once, which triples the memory.
    fastMode: false,
    step({ data: cells, errors, meta }) {
      if (errors.length > 0) {
        const hint = 'Put the whole cell in quotes, and double each quote inside it ("").';
        refuse("bad-quote", `The row on line ${line} has a quote that is not closed where its cell ends.`, hint);
      }
      if (header.isPadded && cells.some((cell) => cell.startsWith(' "'))) {
        const message = `The row on line ${line} has a space before a quote, so the quote would be part of the cell.`;
        refuse("bad-quote", message, "Remove the spaces after the separators.");
      }
      if (cells.some((cell) => cell.trim() !== "")) {
        const stray = cells.some((cell, index) => !columns[index] && !isFiller(cell, index));
        if (stray || cells.length <= (named.at(-1) ?? 0)) {
          const message = `The row on line ${line} has ${cells.length} cells, and the header names ${named.length} columns.`;
          const quote = `Quote any cell that holds ${JSON.stringify(header.delimiter)}, and give every column a name.`;
          refuse("bad-row", message, stray ? quote : "Add the missing cells, even empty ones, or remove the row.");
        }
        const row = cells.length === named.length ? cells : named.map((index) => cells[index] ?? "");
        const isHeaderAgain = named.length > 1 && named.every((index) => cells[index]?.trim() === columns[index]);
        if (!isHeaderAgain) take(row, line);
      }
      for (let at = body.indexOf("\n", offset); at >= 0 && at < meta.cursor; at = body.indexOf("\n", at + 1)) line++;
      offset = meta.cursor;
    },
  });
}

/** The parser holds a whole row before anything can refuse it. */
function checkWidth(file: string, text: string): void {
  for (let start = 0, line = 1; start < text.length; line++) {
    const end = text.indexOf("\n", start) + 1 || text.length;
    const isLong = end - start > maxSeparators;
    if (isLong && separators.some((separator) => hasOver(maxSeparators, separator, text.slice(start, end))))
      throw tooLarge({ file, line }, "a million separators on one line");
    start = end;
  }
}

/** What may stand under no name: nothing, or the row numbers that pandas and R write first. */
function isFiller(cell: string, index: number): boolean {
  return cell.trim() === "" || (index === 0 && /^\d+$/.test(cell));
}

interface Header {
  columns: string[];
  delimiter: string;
  /** Typed as `id, input`. */
  isPadded: boolean;
  line: number;
  end: number;
}

/** A row that starts with this line. A quoted name may go on over several, as a prompt's text does. */
function rowFrom(text: string, start: number, line: string): string {
  if (!line.includes('"')) return line;
  const row = /^(?:(?<=^|[,\t;|])"[^"]*(?:""[^"]*)*"(?=$|[,\t;|\n])|[^\n])*/.exec(text.slice(start, start + 200_000));
  return row && row[0].length > line.length ? row[0] : line;
}

function findHeader(file: string, text: string, reader: TableReader): Header {
  const lines = text.split("\n", linesAboveHeader);
  let next = 0;
  let widest: string[] = [];
  for (const [index, firstLine] of lines.entries()) {
    const source = rowFrom(text, next, firstLine);
    const end = next + source.length + 1;
    next += firstLine.length + 1;
    const { data, meta, errors } = Papa.parse<string[]>(source, { delimitersToGuess: separators, newline: "\n" });
    const columns = (data[0] ?? []).map((cell) => cell.trim());
    const filled = columns.filter(Boolean);
    // A line as wide as this one came before it, so this is a row that merely looks like a header.
    const isRow = widest.length > 1 && widest.length >= filled.length && filled.length > 1 && index > 0;
    if (filled.length > widest.length) widest = filled;
    if (isRow || !reader.isHeader(filled.map(columnKey))) continue;

    const lasts = new Map(filled.map((name, at) => [columnKey(name), at]));
    const twice = filled.find((name, at) => lasts.get(columnKey(name)) !== at);
    if (twice && !reader.mayRepeat) {
      const message = `Two columns are named "${twice}".`;
      throw new InputError({ code: "repeated-column", at: { file, line: index + 1 }, message, hint: "Rename one." });
    }
    const line = index + source.split("\n").length;
    const delimiter = errors.length > 0 && /\.tsv$/i.test(file) ? "\t" : meta.delimiter;
    return { columns, delimiter, isPadded: source.includes(`${delimiter} `), line, end };
  }
  throw new InputError({
    code: "no-header",
    at: { file, line: 1 },
    message: widest.length
      ? `No header has ${reader.wanted}; the columns seem to be ${widest.slice(0, 12).join(", ").slice(0, 200)}.`
      : "This file is empty.",
    hint: reader.hint ?? `Start the table with a row of column names that has ${reader.wanted}.`,
  });
}
