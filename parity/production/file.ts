import { basename } from "node:path";
import { InputError } from "../../common/errors.ts";
import { flatten } from "../../input/flatten.ts";
import { decodeText } from "../../input/text.ts";
import { digestOf } from "../../lab/storage/digest.ts";
import { holdsSecrets } from "../../secrets/leaks/names.ts";
import { marks } from "../../secrets/marks.ts";
import type { Masker } from "../../secrets/masker.ts";
import { type Facts, settings } from "../facts.ts";
import { type ConfigFormat, dotenv, formatOf, mapText, wholeYaml } from "./formats.ts";
import { isVariablesFile, type VariableFilter } from "./variables.ts";

interface Found {
  path: string;
  content: Buffer;
  executable: boolean;
  /** It must be in the format that its name gives. One found in a folder may be a template, and is then text. */
  strict: boolean;
  /** Gives the part of its settings that is kept. */
  keep?(path: string, value: unknown): unknown;
}

interface Read {
  facts: Facts;
  /** What can be copied into a trial. */
  text?: string;
  /** A settings file's content. */
  value?: unknown;
}

/** What makes production's text fit to store. */
export interface Cleaner {
  masker: Masker;
  variables: VariableFilter;
  /** Puts marks in the place of this machine's folders. */
  moved(text: string): string;
}

const largest = 2 ** 20;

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

/** Every value in a file such as `secrets.yaml` is a secret, as if it were under a key of that name. */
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

function cleaned(path: string, value: unknown, { masker, variables }: Cleaner): unknown {
  // Masked first, so that a secret among the variables is known wherever else it turns up.
  return variables.settings(path, masker.tree(value, nameOver(path)));
}

function readSettings({ path, keep }: Found, format: ConfigFormat, raw: string, cleaner: Cleaner): Read {
  const { masker, variables, moved } = cleaner;
  const fact = `files.${path}`;
  const whole = mapText(format.read(path, raw), moved);
  const value = cleaned(path, keep ? keep(path, whole) : whole, cleaner);
  const entries = flatten(fact, value, "#");
  // The text is kept only if it says just that, and no comment or overridden key in it holds a secret or a variable.
  const text = moved(raw);
  const says = JSON.stringify(attempt(() => flatten(fact, format.read(path, text), "#")));
  const mayHideVariable =
    variables.isOn && (format === dotenv || (/env/i.test(text) && /#|\/\*|(^|\s)\/\//.test(text)));
  const intact = says === JSON.stringify(entries) && masker.text(text) === text && !mayHideVariable;
  // Variables are all text, and need no quotes to say so.
  const keys =
    format === dotenv ? Object.entries(value as Facts).map(([key, item]) => [`${fact}#${key}`, item]) : entries;
  const facts = {
    [fact]: settings,
    ...Object.fromEntries(keys.filter(([name, item]) => name !== fact || item !== "{}")),
  };
  return { facts, value, text: intact ? text : format.write(value, raw) };
}

/** One file's facts. */
export function readFile(file: Found, cleaner: Cleaner): Read {
  const { masker, variables, moved } = cleaner;
  const { path, content, executable, strict } = file;
  const fact = `files.${path}`;
  const raw = decodeText(content);
  const whole = raw && wholeYaml(path, raw, (value) => cleaned(path, value, cleaner));
  const format = whole ? undefined : formatOf(path);
  if (format && strict) {
    if (raw !== undefined) return readSettings(file, format, raw, cleaner);
    const message = "This file's encoding is not UTF-8.";
    throw new InputError({ code: "not-utf8", at: { file: path }, message, hint: "Save it as UTF-8 text." });
  }
  if (isSecretFile(path) && !executable) return { facts: { [fact]: marks.secret } };
  if (raw === undefined || raw.length > largest) {
    // A small one may be a key, which its hash would help to guess.
    const hash = content.length < 4096 ? "" : `${digestOf(content).slice(0, 19)}, `;
    return { facts: { [fact]: `${content.length} bytes, ${hash}not kept` } };
  }
  const parsed = format && attempt(() => readSettings(file, format, raw, cleaner));
  if (parsed) return parsed;
  const masked = masker.text(moved(path.endsWith(".properties") ? maskedProperties(raw, masker) : (whole ?? raw)));
  // Settings that can't be parsed, as a template can't, may have variables anywhere.
  const text = isVariablesFile(path) || (format && /env/i.test(raw)) ? variables.text(masked) : masked;
  return { facts: { [fact]: summary(text) + (executable && text.startsWith("#!") ? ", executable" : "") }, text };
}
