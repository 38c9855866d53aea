import { basename } from "node:path";
import { parse as parseDotenv } from "dotenv";
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { stringify as stringifyJson } from "lossless-json";
import { parse as parseToml, stringify as stringifyToml, TomlError } from "smol-toml";
import { Document, isScalar, parseAllDocuments, parseDocument, type Scalar, visit } from "yaml";
import { InputError } from "../../common/errors.ts";
import { isTree } from "../../input/json.ts";
import { checkJsonSize } from "../../input/limits.ts";
import { lineAt } from "../../input/text.ts";
import { parseYaml } from "../../input/yaml.ts";
import { alongside, asTyped } from "./spelling.ts";

export interface ConfigFormat {
  /** Throws an `InputError` that does not quote the file, which may hold secrets. */
  read(file: string, text: string): unknown;
  /** `like` is the text that the value came from. */
  write(value: unknown, like: string): string;
}

function invalid(file: string, line: number, format: string, cause: string): InputError {
  const message = `This is not valid ${format}: ${cause}.`;
  return new InputError({ code: "bad-settings", at: { file, line }, message, hint: "Fix the file, then try again." });
}

function jsonValue(node: Node, text: string, asText = false): unknown {
  const children = node.children ?? [];
  if (node.type === "array") return children.map((child) => jsonValue(child, text, asText));
  if (node.type === "object") {
    return Object.fromEntries(
      children.map((pair) => (pair.children ?? []).map((part, at) => jsonValue(part, text, asText && at > 0))),
    );
  }
  const typed = text.slice(node.offset, node.offset + node.length);
  if (asText) return typed;
  return /^-?\d{16,}$/.test(typed) ? BigInt(typed) : getNodeValue(node);
}

/** With comments and trailing commas, as editors' settings have them. */
const json: ConfigFormat = {
  read(file, text) {
    checkJsonSize({ file }, text, 5);
    const errors: ParseError[] = [];
    const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [first] = errors;
    if (!first) return root ? jsonValue(root, text) : {};
    const cause = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
    throw invalid(file, lineAt(text, first.offset), "JSON", cause.toLowerCase());
  },
  write(value, like) {
    const root = parseTree(like, [], { allowTrailingComma: true });
    const [was, typed] = [false, true].map((asText) => root && jsonValue(root, like, asText));
    return asTyped(value, was, typed, (marked) => `${stringifyJson(marked, null, 2)}\n`);
  },
};

const yamlOptions = { merge: true, stringKeys: true, schema: "core", resolveKnownTags: false, intAsBigInt: true };
const aliasLimit = { maxAliasCount: 10_000 };

/** A document's content with each plain value replaced. It uses the document up. */
function mirrored(document: Document, leaf: (node: Scalar) => unknown): unknown {
  visit(document, (key, node) => {
    if (key !== "key" && isScalar(node)) node.value = leaf(node);
  });
  return document.toJS(aliasLimit);
}

const yaml: ConfigFormat = {
  read(file, text) {
    // For its errors alone: it rounds large integers.
    parseYaml(file, text);
    return parseDocument(text.replace(/\r\n?/g, "\n"), yamlOptions).toJS(aliasLimit) ?? {};
  },
  write(value, original) {
    const like = original.replace(/\r\n?/g, "\n");
    const source = parseDocument(like, yamlOptions);
    const plainKeys = new Set<unknown>();
    visit(source, (key, node) => {
      if (key === "key" && isScalar(node) && node.type === "PLAIN") plainKeys.add(node.value);
    });
    const was: unknown = source.toJS(aliasLimit);
    const typed = mirrored(source, ({ range, tag }) => {
      const text = like.slice(range?.[0], range?.[1]);
      return tag || text.includes("\n") ? null : text;
    });
    return asTyped(value, was, typed, (marked, verbatim) => {
      const document = new Document(marked);
      visit(document, (key, node) => {
        if (!isScalar(node) || typeof node.value !== "string") return;
        if (key === "key" && plainKeys.has(node.value)) node.value = verbatim(node.value);
        node.type = "QUOTE_DOUBLE";
      });
      return document.toString({ lineWidth: 0 });
    });
  },
};

/**
 * For valid YAML that can't be compared by key, as it has several documents or tags of its own: its text, with the values
 * that `change` changes replaced where they stand. Undefined for any other file.
 */
export function wholeYaml(path: string, text: string, change: (value: unknown) => unknown): string | undefined {
  if (formatOf(path) !== yaml) return undefined;
  const documents = parseAllDocuments(text, yamlOptions);
  const hasTags = documents.some(({ warnings }) => warnings.some(({ code }) => code === "TAG_RESOLVE_FAILED"));
  if (documents.some(({ errors }) => errors.length > 0) || !(hasTags || documents.length > 1)) return undefined;
  const edits = new Map<Scalar, string>();
  for (const document of documents) {
    visit(document, (_, node) => {
      // These say where a value is, and are not one.
      if (isScalar(node) && /^!(Ref|GetAtt|ImportValue|secret|include)$/.test(node.tag ?? "")) node.value = "";
    });
    let was: unknown;
    try {
      was = document.toJS(aliasLimit);
    } catch {
      // An alias that leads nowhere: not valid after all.
      return undefined;
    }
    const nodes: Scalar[] = [];
    const places = mirrored(document, (node) => nodes.push(node) - 1);
    alongside(change(was), was, places, (now, before, at) => {
      const node = nodes[Number(at)];
      if (node && !Object.is(now, before)) edits.set(node, JSON.stringify(String(now)));
    });
  }
  return [...edits]
    .map(([{ range }, value]) => ({ from: range?.[0] ?? 0, to: range?.[1] ?? 0, value }))
    .sort((a, b) => b.from - a.from)
    .reduce(
      (all, { from, to, value }) => all.slice(0, from) + value + (all[to - 1] === "\n" ? "\n" : "") + all.slice(to),
      text,
    );
}

/** Text and comments, which are passed over, or a number that is a value. */
const tomlNumber =
  /"""(?:\\[\s\S]|[^\\])*?"{3,5}|\x27{3}[\s\S]*?\x27{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#.*|(?<![\w.:+-]|^[ \t]*\[+)([+-]?\d[\w.+-]*)(?=[ \t]*(?:[,\]}#]|$))/gm;

const toml: ConfigFormat = {
  read(file, text) {
    try {
      return parseToml(text, { integersAsBigInt: true });
    } catch (error) {
      if (!(error instanceof TomlError)) throw error;
      throw invalid(file, error.line, "TOML", error.message.split("\n")[0]?.replace(/^.*?: /, "") ?? "");
    }
  },
  write(value, like) {
    const quoted = like.replace(tomlNumber, (text, number?: string) => (number ? `"${number}"` : text));
    const was = toml.read("", like);
    const typed = alongside(was, toml.read("", quoted), undefined, (item, text) =>
      typeof item === "string" ? null : text,
    );
    return asTyped(value, was, typed, (marked) => stringifyToml(marked, { numbersAsFloat: true }));
  },
};

export const dotenv: ConfigFormat = {
  read: (_, text) => parseDotenv(text),
  write(value, like) {
    const typed =
      like.match(/^[ \t]*(?:export[ \t]+)?[\w.-]+[ \t]*=[ \t]*(?:"[^"]*"|'[^']*'|`[^`]*`|[^#\r\n]*)/gm) ?? [];
    const was = typed.map((line) => ({ line: line.trim(), says: parseDotenv(line) }));
    const lines = Object.entries(isTree(value) ? value : {}).map(([name, item]) => {
      const text = String(item);
      const same = was.findLast(({ says }) => says[name] === text);
      if (same) return `${same.line}\n`;
      // Double quotes for `$OTHER`, which readers expand unless it is in single ones.
      const quotes = /\$[{A-Z]/.test(text) && !text.includes("\\") ? ['"', "'", "`"] : ["'", '"', "`"];
      const quote = /^[\w./:@,+{}-]*$/.test(text) ? "" : (quotes.find((mark) => !text.includes(mark)) ?? "");
      return `${name}=${quote}${text}${quote}\n`;
    });
    return lines.join("");
  },
};

/** The format that a file's name gives it. Any other file is compared as a whole. */
export function formatOf(path: string): ConfigFormat | undefined {
  const name = basename(path).toLowerCase();
  if (/\.jsonc?$/.test(name)) return json;
  if (/\.ya?ml$/.test(name)) return yaml;
  if (name.endsWith(".toml")) return toml;
  return /^\.env\.|\.env$/.test(name) ? dotenv : undefined;
}

/** The same settings with each text, keys included, changed. */
export function mapText(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapText(item, change));
  if (!isTree(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapText(item, change)]));
}
