import { field } from "../analyze/read/json.ts";
import { numberIn, scoreIn } from "../analyze/read/score.ts";
import { InputError } from "../common/errors.ts";
import { quoted } from "../common/text.ts";
import { parseJson } from "../input/json.ts";
import type { Row } from "../input/rows.ts";

const moreWords = new Map([
  ...["t", "success", "succeeded", "ok"].map((word) => [word, 1] as const),
  ...["f", "failure"].map((word) => [word, 0] as const),
]);

/** `Session ID`, `session_id` and `sessionId` are one name. */
export function bare(name: string): string {
  return name.toLowerCase().replace(/[\s_.-]/g, "");
}

/** The ways in which a header may spell these names, in lower case. */
export function spellings(names: readonly string[]): string[] {
  return names.flatMap((name) => ["_", "", " ", "-", "."].map((mark) => name.toLowerCase().replace(/[ _]/g, mark)));
}

/** A cell's text, or undefined if it says nothing. `usage.cost` reaches into a cell that holds JSON. */
export function cellOf(row: Row, column: string | undefined): string | undefined {
  if (column === undefined) return undefined;
  const text = (row.cells.has(column) ? row.cells.get(column) : nested(row, column))?.trim().normalize() ?? "";
  return text.length <= 4 && scoreIn(text, undefined) === "blank" ? undefined : text;
}

function nested({ cells }: Row, column: string): string | undefined {
  const [outer = "", ...path] = column.split(".");
  if (!cells.get(outer)?.startsWith("{")) return undefined;
  const inner = path.reduce(
    (value, name) => field(value, Object.keys(value ?? {}).find((key) => key.toLowerCase() === name) ?? name),
    parseJson(cells.get(outer) ?? ""),
  );
  return inner === undefined || typeof inner === "string" ? inner : JSON.stringify(inner);
}

/** Yes is 1 and no is 0. */
export function valueIn(text: string): number | undefined {
  const score = scoreIn(text, undefined);
  if (score === "pass" || score === "fail") return Number(score === "pass");
  const value = numberIn(text.replace(/^[$€£] ?| ?[$€£]$/, "")) ?? moreWords.get(text.toLowerCase());
  return Number.isFinite(value) ? value : undefined;
}

export function yesIn(row: Row, column: string | undefined): boolean | undefined {
  const text = cellOf(row, column);
  if (text === undefined) return undefined;
  const value = valueIn(text);
  // A count of firings, or of errors so far, says as much.
  if (value !== undefined && Number.isInteger(value) && value >= 0) return value > 0;
  const message = `${quoted(column ?? "")} is ${quoted(text)}, which is neither yes nor no.`;
  throw new InputError({ code: "bad-value", at: row.at, message, hint: "Write 1/0, true/false or yes/no." });
}

/** A list as JSON, Python or SQL writes it, or its items with `;`, `|` or `,` between them. */
export function listIn(text: string | undefined): string[] {
  const inner = /^[[{](.*)[\]}]$/s.exec(text ?? "")?.[1];
  const items =
    inner === undefined
      ? (text ?? "").split(/[;|\n]/.test(text ?? "") ? /[;|\n]/ : ",")
      : [...inner.matchAll(/\s*(?:"([^"]*)"|'([^']*)'|([^,]+))/g)].map(([, a, b, c]) => a ?? b ?? c ?? "");
  return items.map((item) => item.trim()).filter(Boolean);
}
