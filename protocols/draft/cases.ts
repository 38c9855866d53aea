import { InputError, type Place } from "../../common/errors.ts";
import { readRows } from "../../input/rows.ts";
import type { Case } from "../protocol.ts";

export interface CaseFile {
  file: string;
  cases: Case[];
  places: Map<Case, Place>;
  /** False where the cases are numbered by their order. */
  hasIds: boolean;
}

const maxCases = 200_000;
const maxCells = 10_000_000;

export function readCases(file: string): CaseFile {
  const rows = readRows(file, ["input", "workspace"], maxCases);
  if (rows.length === 0) {
    const message = `This file has ${rows.length} cases; a stage takes 1 to ${maxCases}.`;
    throw new InputError({ code: "case-count", at: { file }, message, hint: "Give each case a row of its own." });
  }
  const keys = new Set(rows.flatMap(({ cells }) => [...cells.keys()]));
  const columns = [...keys].filter((key) => !["id", "input", "workspace"].includes(key));
  if (rows.length * keys.size > maxCells) {
    const message = `This file has ${rows.length} cases and ${keys.size} columns; the limit is ${maxCells} cells.`;
    throw new InputError({
      code: "too-large",
      at: { file },
      message,
      hint: "Remove the columns that no outcome uses.",
    });
  }
  const hasIds = rows.some(({ cells }) => cells.get("id")?.trim());
  const places = new Map<Case, Place>();
  const ids = new Map<string, string>();

  for (const [index, { cells, at }] of rows.entries()) {
    const which =
      at.line && at.line !== rows.at(index - 1)?.at.line ? `on line ${at.line}` : `at position ${index + 1}`;
    const refuse = (code: string, message: string, hint: string): InputError =>
      new InputError({ code, at, message, hint });
    const id = hasIds ? cells.get("id")?.trim() : String(index + 1);
    const workspace = cells.get("workspace")?.trim() || undefined;
    const input = cells.get("input") ?? (workspace && "");
    if (!id) throw refuse("missing-id", `The case ${which} has no id.`, "Give every case an id, or none.");
    if (ids.has(id)) {
      throw refuse("repeated-id", `The cases ${ids.get(id)} and ${which} have one id, "${id}".`, "Give each its own.");
    }
    if (input === undefined) {
      const hint = `Its keys are ${[...cells.keys()].join(", ")}; name the subject's text "input".`;
      throw refuse("missing-input", `The case ${which} has no "input".`, hint);
    }
    // A key that a case lacks is an empty cell, as it would be in a table.
    const labels = columns.map((key) => [key, cells.has(key) ? (cells.get(key)?.trim() ?? "null") : ""]);
    ids.set(id, which);
    places.set(
      {
        id,
        input,
        workspace,
        labels: Object.fromEntries(labels),
      },
      at,
    );
  }
  return { file, cases: [...places.keys()], places, hasIds };
}
