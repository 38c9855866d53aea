import { createHash } from "node:crypto";
import { createRequire } from "node:module";
import type { ErrorObject, ValidateFunction } from "ajv";
import { closest, distance } from "fastest-levenshtein";
import { InputError, type Problem } from "../common/errors.ts";
import { isObject } from "./json.ts";
import type { Schema } from "./schema.ts";
import type { KeyPath, Yaml } from "./yaml.ts";

/** The document's value, if the schema admits it. Scalars that the schema takes as text keep their typed form. */
export function validate<T>(yaml: Yaml, schema: Schema<T>): T {
  const value = withScalars(yaml.value ?? {}, schema, [], (scalar, own, path) => {
    const typed = yaml.typed(path) ?? String(scalar);
    if (own?.keepText && own.type?.includes("string")) return typed;
    // 1e-9999 reads as 0, but would be written out in full.
    if (typeof scalar === "boolean" || (Number.isFinite(scalar) && !/^[^x]*e-?0*[1-9]\d{3}/i.test(typed)))
      return scalar;
    const message = `${nameOf(path)} can't be ${typed}.`;
    throw new InputError({ code: "bad-value", at: yaml.locate(path), message, hint: "Give an ordinary number." });
  });
  const check: ValidateFunction = createRequire(import.meta.url)(`#schemas/${compiledName(schema)}`);
  if (!check(value)) {
    const errors = check.errors ?? [];
    // A misspelt key also leaves a required one missing; the spelling is the cause.
    const error = errors.find(({ keyword }) => keyword === "additionalProperties") ?? errors[0];
    if (error) throw new InputError(explain(error, yaml, schema));
  }
  return withScalars(value, schema, [], (scalar, own, path) =>
    own?.keepText ? (yaml.typed(path) ?? String(scalar)) : scalar,
  ) as T;
}

/** The name under which `compile-schemas.mjs` keeps a schema's code. A schema that it lacks can't be loaded. */
export function compiledName(schema: Schema): string {
  return createHash("sha256").update(JSON.stringify(schema)).digest("hex").slice(0, 16);
}

function isKnown(schema: Schema | undefined, key: string): boolean {
  return Object.hasOwn(schema?.properties ?? {}, key);
}

/** A copy with each number and flag converted. In a copy, an alias used as text and as a number is two values. */
function withScalars(
  value: unknown,
  schema: Schema | undefined,
  path: KeyPath,
  convert: (scalar: number | boolean, schema: Schema | undefined, path: KeyPath) => unknown,
): unknown {
  if (typeof value === "number" || typeof value === "boolean") return convert(value, schema, path);
  if (Array.isArray(value)) return value.map((item, at) => withScalars(item, schema?.items, [...path, at], convert));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => {
      const own = isKnown(schema, key) ? schema?.properties?.[key] : schema?.additionalProperties;
      return [key, withScalars(item, own || undefined, [...path, key], convert)];
    }),
  );
}

function nameOf(path: KeyPath): string {
  return path.length > 0 ? `\`${path.join(".")}\`` : "This file";
}

/** "Did you mean…", or else the choices. */
export function suggest(word: string, choices: readonly string[]): string {
  const near = nearest(word, choices);
  return near ? `Did you mean "${near}"?` : `The choices are: ${choices.slice(0, 40).join(", ") || "none"}.`;
}

function nearest(word: string, choices: readonly string[]): string | undefined {
  const plain = word.toLowerCase();
  const near = choices.length > 0 ? closest(plain, choices) : undefined;
  return near && distance(plain, near.toLowerCase()) <= Math.max(1, Math.ceil(word.length / 3)) ? near : undefined;
}

function pathOf(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((part) => part.replaceAll("~1", "/").replaceAll("~0", "~"));
}

const typeNames: Record<string, string> = {
  string: "text",
  number: "a number",
  integer: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "keys and values",
};

function explain(error: ErrorObject, yaml: Yaml, root: Schema): Problem {
  const path = pathOf(error.instancePath);
  const schema = error.parentSchema as Schema;
  const name = nameOf(path);
  const at = yaml.locate(path);
  const wrong = (message: string, hint = schema.description ?? "Correct it, or remove the key."): Problem => ({
    code: "bad-value",
    at,
    message,
    hint,
  });

  if (error.propertyName !== undefined) {
    const message = `"${error.propertyName}" can't be a name in ${name}.`;
    return { ...wrong(message), at: yaml.locate([...path, error.propertyName]) };
  }
  switch (error.keyword) {
    case "additionalProperties": {
      const key: string = error.params.additionalProperty;
      const homes = placesOf(key, root, []);
      const known = Object.keys(schema.properties ?? {});
      const misplaced =
        homes.length > 0 && `"${key}" belongs ${homes.slice(0, 3).join(" or ")}: check its indentation.`;
      const message = `${name} has no key "${key}".`;
      return { code: "unknown-key", at: yaml.locate([...path, key]), message, hint: misplaced || suggest(key, known) };
    }
    case "required": {
      const key: string = error.params.missingProperty;
      const hint = `Add it. ${schema.properties?.[key]?.description ?? ""}`.trim();
      return { code: "missing-key", at, message: `${name} needs "${key}".`, hint };
    }
    case "enum":
      return wrong(
        `${name} can't be ${JSON.stringify(error.data).slice(0, 60)}.`,
        suggest(
          typeof error.data === "string" ? error.data : JSON.stringify(error.data),
          (schema.enum as unknown[]).map(String),
        ),
      );
    case "type": {
      const isText = schema.type?.includes("string");
      const types = (schema.type ?? []).filter((type) => !(isText && ["number", "boolean"].includes(type)));
      const wanted = types.flatMap((type) => typeNames[type] ?? []).join(", or ");
      const found = error.data === null ? "empty" : JSON.stringify(error.data).slice(0, 60);
      return wrong(`${name} must be ${wanted}, and is ${found}.`);
    }
    case "minLength":
    case "minItems":
    case "minProperties":
      return wrong(`${name} is empty.`);
    case "pattern":
      if (!String(error.data).trim()) return wrong(`${name} is empty.`);
      return wrong(`${name} can't be ${JSON.stringify(error.data)}.`);
    default:
      return wrong(`${name} ${error.message}.`);
  }
}

/** Where in the schema a key is known. */
function placesOf(key: string, schema: Schema | false | undefined, path: readonly string[]): string[] {
  if (!schema) return [];
  const here = path.length > 0 ? `under \`${path.join(".")}\`` : "at the top level";
  return [
    ...(schema.properties && Object.hasOwn(schema.properties, key) ? [here] : []),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, child]) => placesOf(key, child, [...path, name])),
    ...placesOf(key, schema.additionalProperties, [...path, "NAME"]),
    ...placesOf(key, schema.items, [...path, "N"]),
  ];
}
