import { basename } from "node:path";
import { parse as parseDotenv } from "dotenv";
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { stringify as stringifyJson } from "lossless-json";
import { parse as parseToml, stringify as stringifyToml, TomlError } from "smol-toml";
import { Document, isScalar, parseDocument, visit } from "yaml";
import { InputError } from "../../workspace/errors.ts";
import { lineAt } from "../../workspace/input/text.ts";
import { parseYaml } from "../../workspace/input/yaml.ts";
import { isTree } from "../facts.ts";

export interface Format {
  /** Throws an `InputError` that does not quote the file, which may hold secrets. */
  read(file: string, text: string): unknown;
  /** `like` is the text that the value came from. */
  write(value: unknown, like: string): string;
}

function invalid(file: string, line: number, format: string, cause: string): InputError {
  const message = `This is not valid ${format}: ${cause}.`;
  return new InputError({ code: "bad-settings", at: { file, line }, message, hint: "Mend the file, then try again." });
}

function jsonValue(node: Node, text: string): unknown {
  const children = node.children ?? [];
  if (node.type === "array") return children.map((child) => jsonValue(child, text));
  if (node.type === "object") {
    return Object.fromEntries(children.map((pair) => (pair.children ?? []).map((part) => jsonValue(part, text))));
  }
  const typed = text.slice(node.offset, node.offset + node.length);
  return /^-?\d{16,}$/.test(typed) ? BigInt(typed) : getNodeValue(node);
}

/** With comments and trailing commas, as editors' settings have them. */
const json: Format = {
  read(file, text) {
    const errors: ParseError[] = [];
    const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [first] = errors;
    if (!first) return root ? jsonValue(root, text) : {};
    const cause = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
    throw invalid(file, lineAt(text, first.offset), "JSON", cause.toLowerCase());
  },
  write: (value) => `${stringifyJson(value, null, 2)}\n`,
};

const yaml: Format = {
  read: (file, text) => parseYaml(file, text).value ?? {},
  write(value, like) {
    // `on` and "on" are one value here and two to a YAML 1.1 reader, so each keeps the quotes that it had.
    const plain = new Set<unknown>();
    visit(parseDocument(like), (_, node) => {
      if (isScalar(node) && node.type === "PLAIN") plain.add(node.value);
    });
    const document = new Document(value);
    visit(document, (_, node) => {
      if (isScalar(node) && typeof node.value === "string" && !plain.has(node.value)) node.type = "QUOTE_DOUBLE";
    });
    return document.toString({ lineWidth: 0 });
  },
};

const toml: Format = {
  read(file, text) {
    try {
      return parseToml(text, { integersAsBigInt: true });
    } catch (error) {
      if (!(error instanceof TomlError)) throw error;
      throw invalid(file, error.line, "TOML", error.message.split("\n")[0]?.replace(/^.*?: /, "") ?? "");
    }
  },
  write: (value) => stringifyToml(value, { numbersAsFloat: true }),
};

export const dotenv: Format = {
  read: (_, text) => parseDotenv(text),
  write(value) {
    const lines = Object.entries(isTree(value) ? value : {}).map(([name, item]) => {
      const text = String(item);
      // Double quotes for `$OTHER`, which readers expand unless it is in single ones.
      const quotes = /\$[{A-Z]/.test(text) && !text.includes("\\") ? ['"', "'", "`"] : ["'", '"', "`"];
      const quote = /^[\w./:@,+{}-]*$/.test(text) ? "" : (quotes.find((mark) => !text.includes(mark)) ?? "");
      return `${name}=${quote}${text}${quote}\n`;
    });
    return lines.join("");
  },
};

/** The format that a file's name gives it. Any other file is compared as a whole. */
export function formatOf(path: string): Format | undefined {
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
