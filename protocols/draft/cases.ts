import { InputError, type Place } from "../../common/errors.ts";
import type { Row } from "../../input/rows.ts";
import { fieldOf, fieldText, splitName } from "../fields.ts";
import { fillVariables, variablesIn } from "../labels.ts";
import type { Case } from "../protocol.ts";

export interface CaseFile {
  file: string;
  /** Paths in the cases are relative to this. */
  folder: string;
  cases: Case[];
  places: Map<Case, Place>;
  /** False where the cases are numbered by their order. */
  hasIds: boolean;
}

/** What the subjects read of each case. */
export interface Reading {
  /** The protocol's `input`. */
  template?: string;
  /** Some subject is a command, or a prompt with {{input}}. */
  readsInput: boolean;
  /** The other columns, and fields of columns, that prompts name. */
  variables: string[];
}

export const maxCases = 200_000;
const maxCells = 10_000_000;

/** The keys of any of the rows. */
export function columnsIn(file: string, rows: readonly Row[]): Set<string> {
  if (rows.length === 0) {
    const message = `This file has ${rows.length} cases; a stage takes 1 to ${maxCases}.`;
    throw new InputError({ code: "case-count", at: { file }, message, hint: "Give each case a row of its own." });
  }
  const keys = new Set(rows.flatMap(({ cells }) => [...cells.keys()]));
  if (rows.length * keys.size <= maxCells) return keys;
  const message = `This file has ${rows.length} cases and ${keys.size} columns; the limit is ${maxCells} cells.`;
  throw new InputError({ code: "too-large", at: { file }, message, hint: "Remove the columns that no outcome uses." });
}

/** Makes a case of each row. A column that a subject is given is no label. */
export function casesOf(
  rows: readonly Row[],
  keys: ReadonlySet<string>,
  { template, readsInput, variables }: Reading,
): Pick<CaseFile, "cases" | "places" | "hasIds"> {
  const inTemplate = variablesIn(template ?? "").filter((name) => splitName(name, (key) => keys.has(key)));
  const given = [...variables, ...inTemplate, ...(readsInput && template === undefined ? ["input"] : [])];
  const columns = [...keys].filter((key) => !["id", "workspace", ...given].includes(key));
  const hasIds = rows.some(({ cells }) => cells.get("id")?.trim());
  const places = new Map<Case, Place>();
  const ids = new Map<string, string>();

  for (const [index, { cells, at }] of rows.entries()) {
    const which =
      at.line && at.line !== rows.at(index - 1)?.at.line ? `on line ${at.line}` : `at position ${index + 1}`;
    const refuse = (code: string, message: string, hint: string): never => {
      throw new InputError({ code, at, message, hint });
    };
    // A key that a case lacks is an empty cell, as it would be in a table.
    const textAt = (name: string): string => {
      const [column = name, path = ""] = splitName(name, (key) => keys.has(key)) ?? [];
      const cell = cells.get(column) ?? "";
      const field = path ? fieldOf(cell, path, { ignoreCase: true }) : cell;
      const text = field === null ? "" : fieldText(field);
      if (text !== undefined && !/\p{Surrogate}/u.test(text)) return text;
      const hint = `Add it to the case, or name the whole column: {{${column}}}.`;
      return refuse("missing-input", `The case ${which} has no text at "${name}".`, hint);
    };
    const textsAt = (names: readonly string[]): Record<string, string> =>
      Object.fromEntries(names.toSorted().map((name) => [name, textAt(name)]));

    const id = hasIds ? cells.get("id")?.trim() : String(index + 1);
    if (!id) return refuse("missing-id", `The case ${which} has no id.`, "Give every case an id, or none.");
    if (ids.has(id)) {
      refuse("repeated-id", `The cases ${ids.get(id)} and ${which} have one id, "${id}".`, "Give each its own.");
    }
    const workspace = cells.get("workspace")?.trim() || undefined;
    const builtFrom = template === undefined ? undefined : textsAt(inTemplate);
    const column = readsInput ? (cells.get("input") ?? (workspace && "")) : "";
    const input = builtFrom ? fillVariables(template ?? "", builtFrom) : column;
    if (input === undefined) {
      const hint = `Its keys are ${[...cells.keys()].join(", ")}. Say which is the subject's text in the protocol: \`input: "{{COLUMN}}"\`.`;
      return refuse("missing-input", `The case ${which} has no "input".`, hint);
    }
    const labels = columns.map((key) => [key, cells.has(key) ? (cells.get(key)?.trim() ?? "null") : ""]);
    const item: Case = { id, input, workspace, labels: Object.fromEntries(labels) };
    if (builtFrom) item.builtFrom = builtFrom;
    if (variables.length > 0) item.variables = textsAt(variables);
    ids.set(id, which);
    places.set(item, at);
  }
  return { cases: [...places.keys()], places, hasIds };
}
