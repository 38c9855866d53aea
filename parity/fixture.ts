import { agentNames } from "../agents/agents.ts";
import { InputError } from "../common/errors.ts";
import { isTree } from "../input/json.ts";
import { choice, fields, flag, list, map, nullable, type Schema, text } from "../input/schema.ts";
import { readText } from "../input/text.ts";
import { validate } from "../input/validate.ts";
import type { Facts } from "./facts.ts";
import { formatOf } from "./production/formats.ts";
import type { Watch } from "./production/survey.ts";
import type { KeptText } from "./production/wiring.ts";

/** Production's wiring at one release. */
export interface Fixture {
  /**
   * Format 1 has the value of every variable that did not look secret. Later ones have only those that were named.
   * In format 3, Claude Code's preset also watches AGENTS.md and auto memory.
   */
  format: 1 | 2 | 3;
  release: string;
  captured: string;
  watch: Watch;
  facts: Facts;
  /** `env` and `files` are what can be copied into a trial. */
  env: Record<string, string>;
  files: Record<string, KeptText>;
}

export const variableName = /^[A-Za-z_]\w*$/;

const anyText: Schema<string> = { type: ["string"] };
const variable = { pattern: variableName.source };

export const fixtureSchema = fields(
  {
    format: { enum: [1, 2, 3], description: "A newer lab wrote this fixture: update this one." } as Schema<
      Fixture["format"]
    >,
    release: text(),
    captured: text("A time in UTC.", { pattern: "^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z$" }),
    watch: fields(
      {
        preset: choice(agentNames, "The agent whose settings are read."),
        files: list(text()),
        env: list(text("A variable's name.", variable)),
        probes: map(text()),
      },
      ["files", "env", "probes"],
    ),
    facts: map(nullable(anyText)),
    env: map(anyText, undefined, { propertyNames: variable }),
    files: map(fields({ executable: flag("Whether it can be run."), lines: list(anyText) }, ["lines"])),
  },
  ["format", "release", "captured", "watch", "facts", "env", "files"],
);

/** Undefined for JSON of another kind. */
export function fixtureIn(file: string): Fixture | undefined {
  const value = formatOf(".json")?.read(file, readText(file, 64));
  if (!isTree(value) || !("release" in value && "watch" in value)) return undefined;
  return validate({ value, locate: () => ({ file }), typed: () => undefined }, fixtureSchema);
}

export function readFixture(file: string): Fixture {
  const fixture = fixtureIn(file);
  if (fixture) return fixture;
  const hint = "Run `lab parity capture RELEASE` in production, and name the file that it writes.";
  throw new InputError({ code: "not-a-fixture", at: { file }, message: "This is not a parity fixture.", hint });
}
