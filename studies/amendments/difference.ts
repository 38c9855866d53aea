import { isDeepStrictEqual as same } from "node:util";
import type { Case, Protocol } from "../../protocols/protocol.ts";
import { cut } from "../../secrets/leaks/cut.ts";

const maxLines = 40;
const maxNamed = 5;
const longestValue = 120;

/** What differs between two frozen protocols, a line for each change. Both are stored, so this may be brief. */
export function differenceOf(before: Protocol, after: Protocol): string[] {
  const lines = walk([], before, after);
  return lines.length > maxLines ? [...lines.slice(0, maxLines), `and ${lines.length - maxLines} more`] : lines;
}

function walk(path: string[], before: unknown, after: unknown): string[] {
  if (same(before, after)) return [];
  const place = path.filter((key) => key !== "subject").join(".");
  if (path.length === 3 && path[0] === "stages" && path[2] === "cases")
    return [`${place}: ${casesText(before as Case[], after as Case[])}`];
  const [old, now] = [partsOf(before), partsOf(after)];
  if (!old || !now) {
    if (before === undefined) return [`${place}: added${now ? "" : `, as ${valueText(after)}`}`];
    if (after === undefined) return [`${place}: removed${old ? "" : `, was ${valueText(before)}`}`];
    return [`${place}: ${valueText(before)} → ${valueText(after)}`];
  }
  const keys = [...new Set([...old.keys(), ...now.keys()])];
  const lines = keys.flatMap((key) => walk([...path, key], old.get(key), now.get(key)));
  return lines.length > 0 ? lines : [`${place}: reordered`];
}

/** A map's entries, or a list's items by their names. Undefined for what is shown whole. */
function partsOf(value: unknown): Map<string, unknown> | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  if (!Array.isArray(value)) return new Map(Object.entries(value));
  if (value.some((item) => typeof item !== "object")) return undefined;
  return new Map(value.map((item, at) => [String(item.id ?? item.name ?? item.path ?? item.outcome ?? at + 1), item]));
}

function valueText(value: unknown): string {
  const text = JSON.stringify(value).replace(/(sha256:[0-9a-f]{12})[0-9a-f]{52}/g, "$1");
  return cut(text, longestValue);
}

function casesText(before: readonly Case[], after: readonly Case[]): string {
  const old = new Map(before.map((item) => [item.id, item]));
  const now = new Set(after.map(({ id }) => id));
  const groups = {
    removed: before.filter(({ id }) => !now.has(id)),
    added: after.filter(({ id }) => !old.has(id)),
    changed: after.filter((item) => old.has(item.id) && !same(old.get(item.id), item)),
  };
  const parts = Object.entries(groups).flatMap(([what, cases]) => {
    const named = cases.slice(0, maxNamed).map(({ id }) => valueText(id));
    return cases.length > 0
      ? [`${cases.length} ${what} (${named.join(", ")}${cases.length > maxNamed ? ", …" : ""})`]
      : [];
  });
  return parts.join("; ") || "reordered";
}
