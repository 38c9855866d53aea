import { join } from "node:path";
import { InputError, type Place } from "./errors.ts";
import { type Admitted, choice, decimal, fields, integer, map, number, type Schema, text } from "./input/schema.ts";
import { lineAt, readText } from "./input/text.ts";
import { validate } from "./input/validate.ts";
import { type KeyPath, parseYaml, type Yaml } from "./input/yaml.ts";
import { type Lab, settingsFile } from "./lab.ts";

const perMillion = (what: string): Schema<string> => decimal(`Dollars for a million ${what}.`, { minimum: 0 });

const price = fields(
  {
    input: perMillion("input tokens"),
    output: perMillion("output tokens"),
    cache_read: perMillion("tokens read from the cache"),
    cache_write: perMillion("tokens written to the cache"),
  },
  ["input", "output"],
  "Dollars for a million tokens, such as { input: 3, output: 15 }.",
);

const parameters = fields({
  temperature: number("The sampling temperature.", { minimum: 0 }),
  top_p: number("The share of probability to sample from.", { minimum: 0, maximum: 1 }),
  max_tokens: integer("The most tokens in one answer."),
  extra: map<unknown>({}, "Other fields of the request, as the API names them, but not the model or the messages.", {
    propertyNames: { not: { enum: ["model", "messages", "input", "stream", "stream_options"] } },
  }),
});

const model = fields(
  {
    api: choice(["anthropic", "openai"], "`anthropic`, or `openai` for any server that is compatible with it."),
    name: text("The model's name, as the provider spells it."),
    url: text("The server's address, such as http://127.0.0.1:8080/v1. Default: the provider's own."),
    key_env: text("The name of the variable that holds the key."),
    price,
    parameters,
    concurrency: integer("The most calls at one time."),
  },
  ["api", "name"],
);

const schema = fields({
  models: map(model, "Models by alias. An alias has letters, digits, `-`, `_` and `.`.", {
    propertyNames: { pattern: "^[A-Za-z0-9][\\w.-]*$" },
  }),
  budget: fields({ month: number("Dollars for a calendar month, in UTC.", { minimum: 0 }) }),
});

export type ModelSettings = Admitted<typeof model>;
export type Price = Admitted<typeof price>;
export type ModelParameters = Admitted<typeof parameters>;

export interface Settings {
  models: Record<string, ModelSettings>;
  budget: { month?: number };
}

export function readSettings(lab: Lab): Settings {
  const file = join(lab, settingsFile);
  const source = readText(file, 1);
  // Keys are looked for first, because other messages quote the value that is wrong.
  const pasted = source.search(/\bsk-[\w-]{16,}/);
  if (pasted >= 0) throw keyInFile({ file, line: lineAt(source, pasted) });
  const yaml = parseYaml(file, source);
  refuseKeys(yaml, yaml.value, []);
  // A heading whose entries are all commented out says nothing.
  const value = isMap(yaml.value)
    ? Object.fromEntries(Object.entries(yaml.value).filter(([, entry]) => entry !== null))
    : yaml.value;
  const { models = {}, budget = {} } = validate({ ...yaml, value }, schema);
  for (const [alias, { url }] of Object.entries(models)) {
    if (url !== undefined) checkUrl(url, yaml.locate(["models", alias, "url"]));
  }
  return { models, budget };
}

function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const keyName = /^((x-)?(api|auth|access|secret)[_-]?)?(key|token)$|^(secret|password|authorization)$|api[_-]?key$/i;

function refuseKeys(yaml: Yaml, value: unknown, path: KeyPath): void {
  if (!isMap(value)) return;
  for (const [name, entry] of Object.entries(value)) {
    const isKey =
      name === "key_env"
        ? entry !== null && !/^[A-Z_][A-Z0-9_]*$/.test(String(entry))
        : typeof entry === "string" && keyName.test(name);
    if (isKey) throw keyInFile(yaml.locate([...path, name]));
    refuseKeys(yaml, entry, [...path, name]);
  }
}

function checkUrl(address: string, at: Place): void {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.username || url?.password || url?.search) throw keyInFile(at);
  if (url && ["http:", "https:"].includes(url.protocol) && !url.hash) return;
  const hint = "Write it in full, such as http://127.0.0.1:8080/v1.";
  throw new InputError({ code: "bad-value", at, message: "This is not an HTTP address.", hint });
}

function keyInFile(at: Place): InputError {
  return new InputError({
    code: "key-in-file",
    at,
    message: "This line seems to hold a key, and a lab's files are made to be shared.",
    hint: "Put the key in a variable, and give the variable's name in capitals: `key_env: MY_API_KEY`.",
  });
}
