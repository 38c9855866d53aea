import { Composer, type Document, isAlias, isNode, isScalar, isSeq, LineCounter } from "yaml";
import { InputError, messageOf, type Place } from "../common/errors.ts";
import { type Index, indexOf, tokensOf } from "./yaml-tree.ts";

export type KeyPath = readonly (string | number)[];

export interface Yaml {
  value: unknown;
  /** Where the key at this path is, or else the nearest one above it. */
  locate(path: KeyPath): Place;
  /** The scalar at this path as it was typed: `007`, where `value` has 7. */
  typed(path: KeyPath): string | undefined;
}

const usualHint = 'Check the indentation, and put quotes around a value that holds ": " or " #".';
const hints: Record<string, string> = {
  TAB_AS_INDENT: "Indent with spaces.",
  TAG_RESOLVE_FAILED: "Put a value that starts with ! in quotes.",
  BAD_DQ_ESCAPE: "Put a value with backslashes in 'single quotes'.",
  NON_STRING_KEY: 'Put a value that starts with {{ in quotes: "{{label}}".',
};

/** Only what JSON has: no dates, sets or binary, and `no` is a word whatever version the file declares. */
const plainTypes = { schema: "core", resolveKnownTags: false };

export function parseYaml(file: string, saved: string): Yaml {
  const text = saved.replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  const placeOf = (offset: number): Place => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line, column: col };
  };
  const invalid = (offset: number, cause: string, hint = usualHint): InputError =>
    new InputError({ code: "bad-yaml", at: placeOf(offset), message: `This is not valid YAML: ${cause}.`, hint });

  const composer = new Composer({ merge: true, stringKeys: true, uniqueKeys: false, ...plainTypes });
  // The composer has no setting to stop at an error, and a million of them would fill the memory.
  const report: (...problem: unknown[]) => void = Reflect.get(composer, "onError");
  let errors = 0;
  Reflect.set(composer, "onError", (...problem: unknown[]) => errors++ < 100 && report(...problem));
  const [document, second] = composer.compose(tokensOf(text, lineCounter.addNewLine, placeOf), true, text.length);
  if (!document) throw new Error("the composer was told to give a document");
  const error = document.errors[0] ?? document.warnings[0];
  if (error) throw invalid(error.pos[0], error.message, hints[error.code]);
  if (second) {
    const hint = "Remove the `---` line and keep one document in the file.";
    throw invalid(second.range[0], "it holds multiple documents", hint);
  }

  const index = indexOf(document.contents, placeOf);
  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: -1 });
  } catch (cause) {
    throw invalid(0, messageOf(cause), "After `<<:` put an alias of keys and values.");
  }
  return {
    value,
    locate: (path) => placeOf(follow(document, index, path).offset),
    typed(path) {
      const { node } = follow(document, index, path);
      return isScalar(node) ? node.source : undefined;
    },
  };
}

function follow(document: Document, { targets, pairs }: Index, path: KeyPath): { node: unknown; offset: number } {
  const resolve = (node: unknown): unknown => (isAlias(node) ? targets.get(node) : node);
  const child = (parent: unknown, step: string | number): { key: unknown; value: unknown } | undefined => {
    if (isSeq(parent)) return { key: parent.items[Number(step)], value: parent.items[Number(step)] };
    const named = pairs.get(parent);
    if (!named) return undefined;
    const merged = resolve(named.get("<<")?.value);
    const bases = isSeq(merged) ? merged.items.map(resolve) : [merged];
    return named.get(String(step)) ?? bases.map((base) => child(base, step)).find(Boolean);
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
