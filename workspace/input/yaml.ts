import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { InputError, messageOf, type Place } from "../errors.ts";

export type KeyPath = readonly (string | number)[];

export interface Yaml {
  value: unknown;
  /** Where the key at this path is, or else the nearest one above it. */
  locate(path: KeyPath): Place;
  /** The scalar at this path as it was typed: `007`, where `value` has 7. */
  typed(path: KeyPath): string | undefined;
}

const hints: Record<string, string> = {
  DUPLICATE_KEY: "Keep one of the two, or merge what is under them.",
  TAB_AS_INDENT: "Indent with spaces.",
  MULTIPLE_DOCS: "Remove the `---` line and keep one document in the file.",
  RESOURCE_EXHAUSTION: "It is nested too deeply. Check that it is the right file.",
  TAG_RESOLVE_FAILED: "Put a value that starts with ! in quotes.",
  BAD_DQ_ESCAPE: "Put a value with backslashes in 'single quotes'.",
  NON_STRING_KEY: 'Put a value that starts with {{ in quotes: "{{label}}".',
};

/** Only what JSON has: no dates, sets or binary, and `no` is a word whatever version the file declares. */
const plainTypes = { schema: "core", resolveKnownTags: false };

export function parseYaml(file: string, text: string): Yaml {
  const lineCounter = new LineCounter();
  const options = { lineCounter, prettyErrors: false, merge: true, stringKeys: true, ...plainTypes };
  const document = parseDocument(text.replace(/\r\n?/g, "\n"), options);
  const placeOf = (offset: number): Place => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line, column: col };
  };

  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const repeated = error.code === "DUPLICATE_KEY" && keyAt(document, error.pos[0]);
    throw new InputError({
      code: repeated ? "repeated-key" : "bad-yaml",
      at: placeOf(error.pos[0]),
      message: repeated ? `The key "${repeated}" is repeated.` : `This is not valid YAML: ${error.message}.`,
      hint: hints[error.code] ?? 'Check the indentation, and put quotes around a value that holds ": " or " #".',
    });
  }

  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: 10_000 });
    JSON.stringify(value);
  } catch (cause) {
    const message = `This YAML's aliases can't be followed: ${messageOf(cause).split("\n")[0]}.`;
    throw new InputError({
      code: "bad-yaml",
      at: { file },
      message,
      hint: "Quote a value that starts with *, or write out what the alias stands for.",
    });
  }
  return {
    value,
    locate: (path) => placeOf(follow(document, path).offset),
    typed(path) {
      const { node } = follow(document, path);
      return isScalar(node) ? node.source : undefined;
    },
  };
}

function keyAt(document: Document, offset: number): string | undefined {
  let name: string | undefined;
  visit(document, {
    Pair(_, { key }) {
      if (isScalar(key) && key.range && key.range[0] <= offset + 1) name = key.source;
    },
  });
  return name;
}

function follow(document: Document, path: KeyPath): { node: unknown; offset: number } {
  const resolve = (node: unknown): unknown => (isAlias(node) ? node.resolve(document) : node);
  const child = (parent: unknown, step: string | number): { key: unknown; value: unknown } | undefined => {
    if (isSeq(parent)) return { key: parent.items[Number(step)], value: parent.items[Number(step)] };
    if (!isMap(parent)) return undefined;
    const named = (name: string): { key: unknown; value: unknown } | undefined =>
      parent.items.find(({ key }) => isScalar(key) && key.source === name);
    const merged = resolve(named("<<")?.value);
    const bases = isSeq(merged) ? merged.items.map(resolve) : [merged];
    return named(String(step)) ?? bases.map((base) => child(base, step)).find(Boolean);
  };

  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const found = child(node, step);
    if (!found) return { node: undefined, offset };
    if (isNode(found.key)) offset = found.key.range?.[0] ?? offset;
    node = resolve(found.value);
  }
  return { node, offset };
}
