import { isUtf8 } from "node:buffer";
import { basename } from "node:path";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "../../common/errors.ts";
import { digestOf } from "../../lab/storage/digest.ts";
import { holdsSecrets } from "../../secrets/leaks/names.ts";
import { marks } from "../../secrets/marks.ts";
import type { Masker } from "../../secrets/masker.ts";
import { type Facts, flatten, settings } from "../facts.ts";
import { claudeWiring } from "./claude-code.ts";
import { type ConfigFormat, dotenv, formatOf, mapText, wholeYaml } from "./formats.ts";

interface Found {
  path: string;
  content: Buffer;
  executable: boolean;
  /** It must be in the format that its name gives. One found in a folder may be a template, and is then text. */
  strict: boolean;
  forPreset: boolean;
}

interface Read {
  facts: Facts;
  /** What can be laid into a trial. */
  text?: string;
  /** A settings file's content. */
  value?: unknown;
}

type Change = (text: string) => string;

const largest = 2 ** 20;

function decoded(content: Buffer): string | undefined {
  const encoding = getBOMEncoding(content) ?? "utf-8";
  const text = new TextDecoder(encoding).decode(content);
  return text.includes("\0") || (encoding === "utf-8" && !isUtf8(content)) ? undefined : text;
}

export function summary(text: string): string {
  const plain = text.replace(/\r\n/g, "\n").trimEnd();
  const lines = plain ? plain.split("\n").length : 0;
  return `${lines} line${lines === 1 ? "" : "s"}, ${digestOf(plain).slice(0, 19)}`;
}

/** Such as `~/.api-token` or `.pgpass`, where nothing in the text says that it is a secret. */
function isSecretFile(path: string): boolean {
  const stem = /^(\.?[^.]+)(\.txt)?$/.exec(basename(path))?.[1];
  return /(\.key|\.?pgpass|\.htpasswd)$/.test(path) || (stem !== undefined && holdsSecrets(stem));
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** All that is in `secrets.yaml` stands under that name. */
function nameOver(path: string): string {
  return holdsSecrets(basename(path).replace(/\.\w+$/, "")) ? "secrets" : "";
}

/** In Java's properties a space may stand for `=`, and a value runs to the end of its line. */
function maskedProperties(text: string, masker: Masker): string {
  return text.replace(
    /^([ \t]*([\w.-]+)(?:[ \t]*[=:][ \t]*|[ \t]+))((?:\\\r?\n|.)*)/gm,
    (_, start: string, name: string, value: string) => start + masker.value(name, value),
  );
}

function readSettings(
  { path, forPreset }: Found,
  format: ConfigFormat,
  raw: string,
  masker: Masker,
  moved: Change,
): Read {
  const fact = `files.${path}`;
  const whole = mapText(format.read(path, raw), moved);
  const value = masker.tree(forPreset ? claudeWiring(path, whole) : whole, nameOver(path));
  const entries = flatten(fact, value, "#");
  // The text is kept only if it says just that, and no comment or overridden key in it holds a secret.
  const text = moved(raw);
  const says = JSON.stringify(attempt(() => flatten(fact, format.read(path, text), "#")));
  const intact = says === JSON.stringify(entries) && masker.text(text) === text;
  // Variables are all text, and need no quotes to say so.
  const keys =
    format === dotenv ? Object.entries(value as Facts).map(([key, item]) => [`${fact}#${key}`, item]) : entries;
  const facts = {
    [fact]: settings,
    ...Object.fromEntries(keys.filter(([name, item]) => name !== fact || item !== "{}")),
  };
  return { facts, value, text: intact ? text : format.write(value, raw) };
}

/** One file's facts. `moved` puts marks in the place of this machine's folders. */
export function readFile(file: Found, masker: Masker, moved: Change): Read {
  const { path, content, executable, strict } = file;
  const fact = `files.${path}`;
  const raw = decoded(content);
  const whole = raw && wholeYaml(path, raw, (value) => masker.tree(value, nameOver(path)));
  const format = whole ? undefined : formatOf(path);
  if (format && strict) {
    if (raw !== undefined) return readSettings(file, format, raw, masker, moved);
    const message = "This file's encoding is not UTF-8.";
    throw new InputError({ code: "not-utf8", at: { file: path }, message, hint: "Save it as UTF-8 text." });
  }
  if (isSecretFile(path) && !executable) return { facts: { [fact]: marks.secret } };
  if (raw === undefined || raw.length > largest) {
    // A small one may be a key, which its hash would help to guess.
    const hash = content.length < 4096 ? "" : `${digestOf(content).slice(0, 19)}, `;
    return { facts: { [fact]: `${content.length} bytes, ${hash}not kept` } };
  }
  const parsed = format && attempt(() => readSettings(file, format, raw, masker, moved));
  if (parsed) return parsed;
  const text = masker.text(moved(path.endsWith(".properties") ? maskedProperties(raw, masker) : (whole ?? raw)));
  return { facts: { [fact]: summary(text) + (executable && text.startsWith("#!") ? ", executable" : "") }, text };
}
