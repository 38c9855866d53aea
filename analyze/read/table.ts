import { InputError } from "../../common/errors.ts";
import { listed, oneLine, quoted } from "../../common/text.ts";
import { isObject } from "../../input/json.ts";
import { columnKey, readTable } from "../../input/table.ts";
import { baselineNames, findColumns, isHeader, type ResultColumns, wantedColumns } from "./columns.ts";
import { ErrorColumns } from "./error-columns.ts";
import { field, textAt } from "./json.ts";
import { add, type Cases, composed, type Layout, label, type Mark, type ResultArm, type ResultTable } from "./run.ts";
import { notAScore, numberIn, scoreIn } from "./score.ts";
import type { Rows, Source } from "./source.ts";
import { endsInTotals, isGraded, refuseOtherScales, ScoreCounts, summaryName, totalName, totalsRow } from "./tally.ts";

type Take = (cells: readonly string[], line: number | undefined) => void;

interface Table {
  take: Take;
  finish(): ResultTable;
}

export function isTable(source: Source): boolean {
  return !source.names && !isObject(source.json);
}

export function readResultTable(source: Source, layout: Layout, cases: Cases): ResultTable {
  const { path } = source;
  return source.isJson
    ? readObjects(path, source.rows, layout, cases)
    : readDelimited(path, source.text, layout, cases);
}

function readDelimited(file: string, text: string, layout: Layout, cases: Cases): ResultTable {
  const tables: Table[] = [];
  readTable(file, text, {
    wanted: wantedColumns(layout),
    hint: "Name the columns with --case, --arm and --pass, or see `lab analyze --help` for the other formats.",
    isHeader: (keys) => isHeader(keys, layout),
    start(names) {
      const table = startTable(file, findColumns(file, names, layout), layout, cases);
      tables.push(table);
      return table.take;
    },
  });
  const [table] = tables;
  if (!table) throw new Error("The table had a header but was never started.");
  return table.finish();
}

/** A table as JSON objects, one a row. */
function readObjects(file: string, rows: Rows, layout: Layout, cases: Cases): ResultTable {
  const keys = new Set<string>();
  for (const [row, line] of rows()) {
    if (!isObject(row)) {
      const hint = 'Write each row as { "case": …, "arm": …, "pass": … }.';
      throw new InputError({ code: "bad-row", at: { file, line }, message: "A row is not a JSON object.", hint });
    }
    for (const key in row) keys.add(key);
  }
  const names = [...keys];
  const lower = names.map(columnKey);
  const twice = names.find((name, at) => lower.indexOf(columnKey(name)) < at);
  if (twice !== undefined) {
    const message = `The key ${quoted(twice)} is spelt in two ways.`;
    throw new InputError({ code: "repeated-column", at: { file }, message, hint: "Spell it one way in every row." });
  }
  if (!isHeader(lower, layout)) {
    const message = `No row has ${wantedColumns(layout)}; the keys are ${listed(names) || "none"}.`;
    throw new InputError({
      code: "no-header",
      at: { file },
      message,
      hint: "Name them with --case, --arm and --pass.",
    });
  }
  const columns = findColumns(file, names, layout);
  const table = startTable(file, columns, layout, cases);
  const idKey = names[columns.case ?? -1] ?? "";
  for (const [row, line] of rows()) {
    const id = field(row, idKey);
    if (typeof id === "number" && Math.abs(id) > Number.MAX_SAFE_INTEGER) {
      const message = "This case's id is a number too long to be read exactly.";
      throw new InputError({ code: "bad-row", at: { file, line }, message, hint: "Put the ids in quotes." });
    }
    table.take(
      names.map((name) => textAt(row, name)),
      line,
    );
  }
  return table.finish();
}

function startTable(file: string, columns: ResultColumns, layout: Layout, cases: Cases): Table {
  const { names, wide } = columns;
  const arms = new Map<string, ResultArm>();
  /** For each column, the first of its cells that is no score. A column of nothing else is a label. */
  const strays = new Map<number, InputError>();
  const scored = new Set<number>();
  /** Those of `strays` that are wrong whatever else their column holds. */
  const wrong: InputError[] = [];
  const tallies = new Map<string, ScoreCounts>();
  const errors = new ErrorColumns(columns);
  const spare = [...columns.spare, ...(columns.input === undefined ? [] : [columns.input])];
  const unused = spare.map((at) => ({
    at,
    column: cases.column(names[at] ?? ""),
    mayScore: columns.scores.includes(at),
  }));
  const ifCase = columns.case === undefined ? "If this column names the cases, give it to --case. " : "";
  const otherwise = `${ifCase}If it is some other label, name the arms' columns, each with --pass. If it is an arm: `;
  let rows = 0;
  let id = "";
  let title = "";
  let lastLine: number | undefined;

  const take: Take = (cells, line) => {
    rows++;
    id = columns.case === undefined ? `row ${rows}` : filled(cells, columns.case, line);
    title = cellAt(cells, columns.case ?? columns.spare[0] ?? columns.cluster) ?? "";
    lastLine = line;
    const isSummary = summaryName.test(title) && columns.scores.some((at) => isGraded(numberIn(cells[at] ?? "")));
    if (isSummary || totalName.test(title)) throw totalsRow(title, { file, line });
    const number = cases.number(id, cellAt(cells, columns.cluster), file, line);
    for (const { at, column, mayScore } of unused) {
      const text = cellAt(cells, at) ?? "";
      if (!mayScore || (numberIn(text) ?? scoreIn(text, 0)) === undefined) label(column, number, text);
    }
    const repeat = columns.repeats.length > 0 ? columns.repeats.map((at) => cellAt(cells, at)).join(" ") : undefined;
    const content = cellAt(cells, columns.input) || undefined;
    const error = errors.of(cells);
    let failed = false;
    const errored: number[] = [];
    for (const at of columns.scores) {
      const text = cells[at] ?? "";
      const score = scoreIn(text, layout.passAt);
      const name = wide ? (names[at] ?? "") : columns.arm === undefined ? "" : filled(cells, columns.arm, line);
      const value = numberIn(text) ?? (score === "pass" ? 1 : score === "fail" ? 0 : undefined);
      if (value !== undefined) tallyOf(name).add(value, id);
      if (score === undefined) {
        if (strays.has(at)) continue;
        const stray = notAScore(text, names[at] ?? "", id, { file, line }, columns.guessed ? otherwise : "");
        if (!columns.guessed || value !== undefined) wrong.push(stray);
        strays.set(at, stray);
        continue;
      }
      failed ||= score === "fail" || (score === "blank" && wide && !strays.has(at));
      if (score === "pass" || score === "fail") scored.add(at);
      // In a long table the row shows that the trial was run; in a wide one, an empty cell shows nothing.
      if (score === "blank" && wide && !error) continue;
      const mark: Mark = score === "blank" || (score === "fail" && error) ? "error" : score;
      const reason = mark === "error" ? oneLine(error ?? (score === "blank" ? "no score" : text)) : undefined;
      if (mark === "error") errored.push(at);
      add(armNamed(name), number, {
        mark,
        reason,
        repeat: repeat?.trim() || undefined,
        content,
        line,
        earlier: undefined,
      });
    }
    if (failed) errors.suspect(cells, errored, line);
  };

  function tallyOf(name: string): ScoreCounts {
    const tally = tallies.get(name) ?? new ScoreCounts();
    if (tally.count === 0) tallies.set(name, tally);
    return tally;
  }

  function armNamed(name: string): ResultArm {
    const arm = arms.get(name) ?? { name, file, trials: [] };
    if (arm.trials.length === 0) arms.set(name, arm);
    return arm;
  }

  function filled(cells: readonly string[], at: number, line: number | undefined): string {
    const cell = cellAt(cells, at);
    if (cell) return composed(cell);
    const message = `${line ? `The row on line ${line}` : `Row ${rows}`} has nothing for ${quoted(names[at] ?? "")}.`;
    throw new InputError({ code: "empty-cell", at: { file, line }, message, hint: "Fill it in, or remove the row." });
  }

  function finish(): ResultTable {
    if (summaryName.test(title)) throw totalsRow(title, { file, line: lastLine });
    if (endsInTotals([...tallies.values()], id)) throw totalsRow(id, { file, line: lastLine });
    if (wrong[0]) throw wrong[0];
    for (const [at, stray] of strays) if (scored.has(at) || columns.case === undefined) throw stray;
    const nameOf = (at: number): string => names[at] ?? "";
    const labels = columns.scores.filter((at) => wide && (strays.has(at) || !arms.has(nameOf(at))));
    const kept = wide ? columns.scores.filter((at) => !labels.includes(at)).map(nameOf) : [...arms.keys()];
    const [stray] = strays.values();
    if (kept.length === 0 && stray) throw stray;
    const errorNotes = errors.finish(file, (at) => columns.scores.includes(at) && scored.has(at));
    const baselines = layout.baseline === undefined ? baselineNames : [columnKey(layout.baseline)];
    const baseline = kept.find((name) => baselines.includes(columnKey(name))) ?? kept[0] ?? "";
    if (columns.guessed) refuseOtherScales(file, tallies, baseline);
    return {
      outcome: wide ? undefined : nameOf(columns.scores[0] ?? -1),
      arms: kept.map(armNamed),
      named: columns.arm !== undefined || kept.length > 1,
      traits: {},
      notes: [
        ...(labels.length > 0
          ? [`${file}: not read as arms, having no pass or fail: ${listed(labels.map(nameOf))}.`]
          : []),
        ...(columns.guessed && (kept.length > 2 || layout.passAt !== undefined)
          ? [
              `${file}: every column of scores was taken as an arm: ${listed(kept)}. To choose, name each arm with --pass, the baseline too.`,
            ]
          : []),
        ...(columns.case === undefined
          ? [
              `${file}: no column names the cases, so each row was taken as an independent case. If some are repeats or related, name the column that shows it with --case or --cluster.`,
            ]
          : []),
        ...errorNotes,
      ],
    };
  }

  return { take, finish };
}

function cellAt(cells: readonly string[], at: number | undefined): string | undefined {
  return at === undefined ? undefined : cells[at]?.trim();
}
