import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { InputError, type Place } from "../../common/errors.ts";
import { isObject } from "../../input/json.ts";
import { type Admitted, fields } from "../../input/schema.ts";
import { lineAt, readText } from "../../input/text.ts";
import { suggest, validate } from "../../input/validate.ts";
import { type KeyPath, parseYaml, type Yaml } from "../../input/yaml.ts";
import { type Lab, settingsFile } from "../lab.ts";
import { draftingKeys } from "./drafting.ts";
import { modelKeys } from "./models.ts";
import { operatorKeys } from "./operators.ts";
import { outboundKeys } from "./outbound.ts";
import { telemetryKeys } from "./telemetry.ts";
import { transcriptKeys } from "./transcripts.ts";
import { checkWorkers, workerKeys } from "./workers.ts";

export const settingsSchema = fields({
  ...modelKeys,
  ...draftingKeys,
  ...operatorKeys,
  ...outboundKeys,
  ...telemetryKeys,
  ...transcriptKeys,
  ...workerKeys,
});

type Written = Admitted<typeof settingsSchema>;
export type Settings = Written & Required<Pick<Written, keyof typeof modelKeys>>;

export function readSettings(lab: Lab): Settings {
  const file = join(lab, settingsFile);
  const source = readText(file, 1);
  // Keys are looked for first, because other messages quote the value that is wrong.
  const pasted = source.search(/\bsk-[\w-]{16,}/);
  if (pasted >= 0) throw keyInFile({ file, line: lineAt(source, pasted) });
  const yaml = parseYaml(file, source);
  checkWorkers(yaml);
  refuseKeys(yaml, yaml.value, []);
  // A heading whose entries are all commented out says nothing.
  const value = isObject(yaml.value)
    ? Object.fromEntries(Object.entries(yaml.value).filter(([, entry]) => entry !== null))
    : yaml.value;
  const written: Written = isDeepStrictEqual(value ?? {}, {}) ? {} : validate({ ...yaml, value }, settingsSchema);
  const { models = {}, roles = {}, budget = {}, ...rest } = written;
  for (const [alias, { url }] of Object.entries(models)) {
    if (url !== undefined) checkUrl(url, yaml.locate(["models", alias, "url"]));
  }
  for (const [role, alias] of Object.entries(roles)) {
    if (Object.hasOwn(models, alias)) continue;
    const aliases = Object.keys(models);
    const hint = aliases.length > 0 ? suggest(alias, aliases) : "Add it under `models`.";
    const message = `The ${role} is "${alias}", and there is no such model.`;
    throw new InputError({ code: "unknown-model", at: yaml.locate(["roles", role]), message, hint });
  }
  return { models, roles, budget, ...rest };
}

const keyName = /^((x-)?(api|auth|access|secret)[_-]?)?(key|token)$|^(secret|password|authorization)$|api[_-]?key$/i;

function refuseKeys(yaml: Yaml, value: unknown, path: KeyPath): void {
  if (!isObject(value)) return;
  for (const [name, entry] of Object.entries(value)) {
    const isKey =
      name === "key_env"
        ? entry !== null && !/^"[A-Z_][A-Z0-9_]*"$/.test(JSON.stringify(entry))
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
