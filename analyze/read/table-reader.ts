import { InputError } from "../../common/errors.ts";
import { listed, oneLine, quoted } from "../../common/text.ts";
import { columnKey } from "../../input/table.ts";
import { baselineKeys, isInputName, type ResultColumns } from "./columns.ts";
import { marksOf } from "./decimal-mark.ts";
import { ErrorColumns } from "./error-columns.ts";
import { add, type Cases, composed, type Label, type Layout, label, type ResultArm, type ResultTable } from "./run.ts";
import { isVerdictWord, notAScore, numberIn, readScore, scoreIn } from "./score.ts";
import { isFlagName, isPassName, namesHarm, unclearScore } from "./score-names.ts";
import { endsInTotals, isGraded, refuseOtherScales, ScoreCounts, summaryName, totalName, totalsRow } from "./tally.ts";

/** What has been seen in one column of scores. */
interface ScoreColumn {
  at: number;
  name: string;
  /** Its arm, in a table with one column an arm. */
  arm: string | undefined;
  /** The first of its cells that is no score. A column of nothing else is a label. */
  stray?: InputError;
  /** The first of its cells that is a score. */
  sample?: string;
}

/** Turns the rows of a table into arms and trials. */
export class TableReader {
  readonly #file: string;
  readonly #columns: ResultColumns;
  readonly #layout: Layout;
  readonly #cases: Cases;
  readonly #scores: ScoreColumn[];
  readonly #labels: { at: number; column: Label; mayScore: boolean }[];
  readonly #errors: ErrorColumns;
  /** The column that holds what the subject was given, if there is one. */
  readonly #input: number | undefined;
  readonly #arms = new Map<string, ResultArm>();
  readonly #tallies = new Map<string, ScoreCounts>();
  /** The first cell that is wrong whatever else its column holds. */
  #wrong: InputError | undefined;
  #rows = 0;
  #last: { id: string; title: string; line: number | undefined } = { id: "", title: "", line: undefined };

  constructor(file: string, columns: ResultColumns, layout: Layout, cases: Cases) {
    const { names, scores, arms, spare } = columns;
    this.#file = file;
    this.#columns = columns;
    this.#layout = layout;
    this.#cases = cases;
    this.#scores = scores.map((at, index) => ({ at, name: names[at] ?? "", arm: arms[index] }));
    this.#errors = new ErrorColumns(columns, layout);
    this.#input = columns.input ?? (isInputName(names[columns.case ?? -1] ?? "") ? columns.case : undefined);
    const isArmsOwn = (at: number): boolean => arms.some((arm) => names[at]?.startsWith(`${arm}.`));
    this.#labels = spare
      .filter((at) => !isArmsOwn(at))
      .map((at) => ({ at, column: cases.column(names[at] ?? ""), mayScore: scores.includes(at) }));
    if (columns.case === undefined) for (const { column } of this.#labels) column.mayBeCase = true;
  }

  take(cells: readonly string[], line: number | undefined): void {
    const columns = this.#columns;
    const { wide } = columns;
    const number = this.#takeCase(cells, line);
    const { id } = this.#last;
    const repeat = joined(cells, columns.repeats, " ");
    const content = joined(cells, columns.content, "\n");
    const rowArm = columns.arm === undefined ? "" : this.#filled(cells, columns.arm, line);
    let mayHideError = false;
    const errored: number[] = [];
    for (const column of this.#scores) {
      const text = cells[column.at] ?? "";
      const score = readScore(text, this.#layout);
      const name = column.arm ?? rowArm;
      const isNumber = typeof score === "number";
      const value = isNumber ? score : (numberIn(text) ?? (score === "pass" ? 1 : score === "fail" ? 0 : undefined));
      if (value !== undefined) this.#tallyOf(name).add(value, id);
      if (score === undefined) {
        this.#noteStray(column, text, value !== undefined);
        continue;
      }
      mayHideError ||= isNumber || score === "fail" || (score === "blank" && wide && !column.stray);
      if (isNumber || score === "pass" || score === "fail") column.sample ??= text;
      const error = this.#errors.of(cells, column.at);
      // In a long table the row shows that the trial was run; in a wide one, an empty cell shows nothing.
      if (score === "blank" && wide && !error) continue;
      // A trial that broke off is cheap and quick, so its number must not count.
      const isError = score === "error" || score === "blank" || (!!error && (isNumber || score === "fail"));
      if (isError) errored.push(column.at);
      add(this.#armNamed(name), number, {
        mark: isError ? "error" : isNumber ? "scored" : score,
        value: isNumber && !isError ? score : undefined,
        reason: isError ? oneLine(error ?? (score === "blank" ? "no score" : text)) : undefined,
        repeat,
        content,
        line,
        earlier: undefined,
      });
    }
    if (mayHideError) this.#errors.suspect(cells, errored, { line, number, arm: wide ? undefined : rowArm });
  }

  /** The number of the row's case. */
  #takeCase(cells: readonly string[], line: number | undefined): number {
    const columns = this.#columns;
    const file = this.#file;
    this.#rows++;
    const id = columns.case === undefined ? `row ${this.#rows}` : this.#filled(cells, columns.case, line);
    const title = cellAt(cells, columns.case ?? columns.spare[0] ?? columns.cluster) ?? "";
    this.#last = { id, title, line };
    const isSummary = summaryName.test(title) && columns.scores.some((at) => isGraded(numberIn(cells[at] ?? "")));
    if (isSummary || totalName.test(title)) throw totalsRow(title, { file, line });
    const number = this.#cases.number(id, cellAt(cells, columns.cluster), file, line);
    this.#cases.noteInput(number, cellAt(cells, this.#input));
    for (const { at, column, mayScore } of this.#labels) {
      const text = cellAt(cells, at) ?? "";
      if (!mayScore || (numberIn(text) ?? scoreIn(text, 0)) === undefined) label(column, number, text);
    }
    return number;
  }

  #noteStray(column: ScoreColumn, text: string, isNumber: boolean): void {
    if (column.stray) return;
    const { guessed, case: idColumn } = this.#columns;
    const ifCase = idColumn === undefined ? "If this column names the cases, give it to --case. " : "";
    const flag = this.#layout.better ? "--score" : "--pass";
    const otherwise = `${ifCase}If it is some other label, name the arms' columns, each with ${flag}. If it is an arm: `;
    const { id, line } = this.#last;
    const at = { file: this.#file, line };
    column.stray = notAScore(text, column.name, id, at, this.#layout, guessed ? otherwise : "");
    // A column of amounts or percentages that can't be read must not pass for a label.
    if (!guessed || isNumber || (this.#layout.better && marksOf(text.replace(/\s*%$/, "")).length > 0))
      this.#wrong ??= column.stray;
  }

  #tallyOf(name: string): ScoreCounts {
    const tally = this.#tallies.get(name) ?? new ScoreCounts();
    if (tally.count === 0) this.#tallies.set(name, tally);
    return tally;
  }

  #armNamed(name: string): ResultArm {
    const arm = this.#arms.get(name) ?? { name, file: this.#file, trials: [] };
    if (arm.trials.length === 0) this.#arms.set(name, arm);
    return arm;
  }

  #filled(cells: readonly string[], at: number, line: number | undefined): string {
    const cell = cellAt(cells, at);
    if (cell) return composed(cell);
    throw new InputError({
      code: "empty-cell",
      at: { file: this.#file, line },
      message: `${line ? `The row on line ${line}` : `Row ${this.#rows}`} has nothing for ${quoted(this.#columns.names[at] ?? "")}.`,
      hint: "Fill it in, or remove the row.",
    });
  }

  finish(): ResultTable {
    const [file, columns] = [this.#file, this.#columns];
    const { id, title, line } = this.#last;
    if (summaryName.test(title)) throw totalsRow(title, { file, line });
    if (endsInTotals([...this.#tallies.values()], id)) throw totalsRow(id, { file, line });
    if (this.#wrong) throw this.#wrong;
    for (const { stray, sample } of this.#scores) if (stray && (sample || columns.case === undefined)) throw stray;
    const kept = this.#scores.filter(({ arm = "", stray }) => !columns.guessed || (!stray && this.#arms.has(arm)));
    const stray = this.#scores.find((column) => column.stray)?.stray;
    if (kept.length === 0 && stray) throw stray;
    const labels = this.#scores.filter((column) => !kept.includes(column)).map(({ name }) => name);
    const isArm = (at: number): boolean => kept.some((column) => column.at === at && column.sample !== undefined);
    const errorNotes = this.#errors.finish(file, isArm, this.#arms);
    if (columns.guessed) this.#refuseBadGuess(kept);
    const names = kept.map(({ name }) => name);
    const arms = columns.wide
      ? kept.map(({ arm = "", name }) => Object.assign(this.#armNamed(arm), { column: name }))
      : [...this.#arms.values()];
    return {
      outcome: columns.guessed && kept.length === 1 ? names[0] : columns.outcome,
      arms,
      named: columns.arm !== undefined || arms.length > 1,
      guessed: columns.guessed,
      unknownScores: columns.unknownScores,
      traits: {},
      notes: [
        ...(labels.length > 0 ? [`${file}: not read as arms, having no scores: ${listed(labels)}.`] : []),
        ...errorNotes,
      ],
      scope:
        columns.case === undefined
          ? "No column names the cases, so this takes each row for an independent one."
          : undefined,
    };
  }

  /** Columns that were only left over are judged if they are plainly arms, or if the one column plainly holds passes. */
  #refuseBadGuess(kept: readonly ScoreColumn[]): void {
    const { better, passAt } = this.#layout;
    const names = kept.map(({ name }) => name);
    const [only] = kept;
    if (!only) return;
    if (kept.length === 1) {
      const holdsPasses = isPassName(only.name) || isVerdictWord(only.sample ?? "");
      const isStated = (better ?? passAt) !== undefined && /^(score|grade|rating)$/.test(columnKey(only.name));
      const isBaseline = baselineKeys({}).includes(columnKey(only.name));
      if (isStated || isBaseline || (holdsPasses && better !== "lower")) return;
      throw unclearScore(this.#file, names);
    }
    const baseline = names.find((name) => baselineKeys(this.#layout).includes(columnKey(name))) ?? only.name;
    // Two arms' costs may well be far apart.
    if (!better || kept.length > 2) refuseOtherScales(this.#file, this.#tallies, baseline);
    if (names.some(isFlagName) || (!better && names.every(namesHarm))) throw unclearScore(this.#file, names);
  }
}

function cellAt(cells: readonly string[], at: number | undefined): string | undefined {
  return at === undefined ? undefined : cells[at]?.trim();
}

/** The cells as one text, or undefined if they are all empty. */
function joined(cells: readonly string[], columns: readonly number[], separator: string): string | undefined {
  if (columns.length < 2) return cellAt(cells, columns[0]) || undefined;
  const text = columns.map((at) => cellAt(cells, at)).join(separator);
  return text.trim() || undefined;
}
