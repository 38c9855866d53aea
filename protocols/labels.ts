import type { Case, Outcome, Stage } from "./protocol.ts";

const placeholder = /\{\{\s*([^{}\s][^{}]*?)\s*\}\}/g;

/** A case's label. `id` and `input` can be named like one. */
export function labelOf(item: Case, name: string): string | undefined {
  if (name === "id" || name === "input" || name === "workspace") return item[name];
  return Object.hasOwn(item.labels, name) ? item.labels[name] : undefined;
}

/** The names inside `{{…}}`. */
export function labelsIn(template: string): string[] {
  return [...template.matchAll(placeholder)].map(([, name = ""]) => name.toLowerCase());
}

export function withoutLabels(template: string): string {
  return template.replace(placeholder, "x");
}

/** Fills each `{{label}}` in one pass, so a label's own text is never expanded. */
export function fill(template: string, item: Case, write = (value: string, _at: number): string => value): string {
  return template.replace(placeholder, (whole, name: string, at: number) => {
    const value = labelOf(item, name.toLowerCase());
    return value === undefined ? whole : write(value, at);
  });
}

export function selects({ where }: Pick<Outcome, "where">, item: Case): boolean {
  return Object.entries(where).every(([name, values]) => values.some((value) => value === labelOf(item, name)));
}

/** All that a subject is given of a case. */
export function contentOf({ input, workspace }: Case): string {
  return JSON.stringify([input.trim(), workspace]);
}

/** How many cases give the subject what an earlier, supposedly independent one did. */
export function repeatedInputs(stage: Stage): number {
  if (stage.sequence || stage.cluster) return 0;
  return stage.cases.length - new Set(stage.cases.map(contentOf)).size;
}

/**
 * A JSON list of strings or numbers, or items between commas, semicolons, bars or lines. Undefined for any other
 * structure, whose pieces would match nothing and so pass for a bad ranking.
 */
export function itemsOf(text: string): string[] | undefined {
  if (!/^\s*[[{]/.test(text)) {
    return text
      .split(text.includes("\n") ? "\n" : /[,;|]/)
      .map((item) => item.trim())
      .filter(Boolean);
  }
  try {
    const parsed: unknown = JSON.parse(text);
    const isList = Array.isArray(parsed) && parsed.every((item) => ["string", "number"].includes(typeof item));
    return isList ? parsed.map(String) : undefined;
  } catch {
    return undefined;
  }
}
