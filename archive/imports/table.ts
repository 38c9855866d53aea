import { InputError } from "../../workspace/errors.ts";
import { columnKey, readTable } from "../../workspace/input/table.ts";
import { type Columns, findColumns, isHeader, wantedColumns } from "./columns.ts";
import { field, isFields, type Rows, textAt } from "./json.ts";
import { type Arm, add, brief, type Cases, composed, type Layout, listed, type Mark, quoted, type Run } from "./run.ts";
import { notAScore, scoreIn } from "./score.ts";

type Take = (cells: readonly string[], line: number | undefined) => void;

const summaryRow = /^((grand )?totals?|sum|mean|average|overall|all)\W*$/i;

interface Table {
  take: Take;
  finish(): Run;
}

export function readDelimited(file: string, text: string, layout: Layout, cases: Cases): Run {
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
export function readObjects(file: string, rows: Rows, layout: Layout, cases: Cases): Run {
  const keys = new Set<string>();
  for (const [row, line] of rows()) {
    if (!isFields(row)) {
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

function startTable(file: string, columns: Columns, layout: Layout, cases: Cases): Table {
  const { names, wide } = columns;
  const arms = new Map<string, Arm>();
  /** For each column, the first of its cells that is no score. A column of nothing else is a label. */
  const strays = new Map<number, InputError>();
  const scored = new Set<number>();
  let rows = 0;
  let id = "";

  const take: Take = (cells, line) => {
    rows++;
    id = columns.case === undefined ? `row ${rows}` : filled(cells, columns.case, line);
    const number = cases.number(id, cellAt(cells, columns.cluster), file, line);
    const repeat = columns.repeats.length > 0 ? columns.repeats.map((at) => cellAt(cells, at)).join(" ") : undefined;
    const content = cellAt(cells, columns.input) || undefined;
    const error = errorIn(cellAt(cells, columns.error));
    for (const at of columns.scores) {
      const text = cells[at] ?? "";
      const score = scoreIn(text, layout.passAt);
      if (score === undefined) {
        if (strays.has(at)) continue;
        const otherwise = columns.guessed ? " If this column is no arm, name those that are, each with --pass." : "";
        const stray = notAScore(text, names[at] ?? "", id, { file, line }, otherwise);
        if (!columns.guessed || stray.problem.code === "partial-score") throw stray;
        strays.set(at, stray);
        continue;
      }
      if (score === "pass" || score === "fail") scored.add(at);
      // In a long table the row shows that the trial was run; in a wide one, an empty cell shows nothing.
      if (score === "blank" && wide) continue;
      const mark: Mark = score === "blank" || (score === "fail" && error) ? "error" : score;
      const reason = mark === "error" ? brief(error ?? (score === "blank" ? "no score" : text)) : undefined;
      const name = wide ? (names[at] ?? "") : columns.arm === undefined ? "" : filled(cells, columns.arm, line);
      add(armNamed(name), number, {
        mark,
        reason,
        repeat: repeat?.trim() || undefined,
        content,
        line,
        earlier: undefined,
      });
    }
  };

  function armNamed(name: string): Arm {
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

  function finish(): Run {
    for (const [at, stray] of strays) if (scored.has(at) || columns.case === undefined) throw stray;
    const nameOf = (at: number): string => names[at] ?? "";
    const labels = columns.scores.filter((at) => wide && (strays.has(at) || !arms.has(nameOf(at))));
    const kept = wide ? columns.scores.filter((at) => !labels.includes(at)).map(nameOf) : [...arms.keys()];
    const [stray] = strays.values();
    if (kept.length === 0 && stray) throw stray;
    return {
      file,
      format: "table",
      outcome: wide ? undefined : nameOf(columns.scores[0] ?? -1),
      arms: kept.map(armNamed),
      named: columns.arm !== undefined || kept.length > 1,
      traits: {},
      notes: [
        ...(labels.length > 0
          ? [`${file}: not read as arms, having no pass or fail: ${listed(labels.map(nameOf))}.`]
          : []),
        ...(summaryRow.test(id)
          ? [`${file}: the last row, ${quoted(id)}, was read as a case. If it is a summary, remove it.`]
          : []),
      ],
    };
  }

  return { take, finish };
}

function cellAt(cells: readonly string[], at: number | undefined): string | undefined {
  return at === undefined ? undefined : cells[at]?.trim();
}

/** An `error` column holds a message, or a yes or no. */
function errorIn(cell: string | undefined): string | undefined {
  if (!cell || cell === "-") return undefined;
  const said = scoreIn(cell, undefined);
  if (said === "blank" || /^(0|0\.0|false|no|n)$/i.test(cell)) return undefined;
  return said === "pass" ? "marked in the error column" : cell;
}
