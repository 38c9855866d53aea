import { agents } from "../agents/agents.ts";
import { InputError } from "../common/errors.ts";
import { isTree } from "../input/json.ts";
import { fields, list, nullable, text } from "../input/schema.ts";
import { readText } from "../input/text.ts";
import { validate } from "../input/validate.ts";
import { parseYaml } from "../input/yaml.ts";
import { type Fixture, readFixture } from "./fixture.ts";

/** A difference that is accepted. A value that is given must match; null means unset. */
export interface Allowance {
  /** A fact's name, or the start of several and a `*`. */
  fact: string;
  reason: string;
  production?: string | null;
  lab?: string | null;
  /** For a difference that an arm has beside its change, and the baseline has not. */
  arm?: string;
}

/** All that a study needs of its fixture and allow-list, as plain JSON. */
export interface Parity extends Fixture {
  allow: Allowance[];
}

const prefixes = Object.values(agents).map(({ parity }) => parity.prefix);
const why = "Say in `reason:` why this difference does not change the answer; the findings quote it.";
const pin = nullable(text("The value, or null for unset.", { minLength: 0 }));
export const allowListSchema = list(
  fields(
    {
      fact: text("A fact's name as `lab parity check` prints it, such as env.MODEL, or the start of several and a *.", {
        pattern: `^(env|files|probes|${prefixes.join("|")})\\..`,
      }),
      reason: text(why),
      production: pin,
      lab: pin,
      arm: text("The arm that has the difference. Leave it out for the baseline."),
    },
    ["fact", "reason"],
  ),
  "Start each entry with `- fact:`, and give it a `reason:`.",
);

function readAllowList(file: string): Allowance[] {
  const yaml = parseYaml(file, readText(file, 4));
  const value = yaml.value ?? [];
  for (const [at, entry] of (Array.isArray(value) ? value : []).entries()) {
    if (!isTree(entry) || !entry.fact || !/^\s*(todo|tbd)?[\s.]*$/i.test(String(entry.reason ?? ""))) continue;
    const message = `The entry for ${entry.fact} has no reason yet.`;
    throw new InputError({ code: "missing-reason", at: yaml.locate([at, "reason"]), message, hint: why });
  }
  return validate({ ...yaml, value }, allowListSchema);
}

export function loadParity({ fixture, allow }: { fixture: string; allow?: string }): Parity {
  return { ...readFixture(fixture), allow: allow === undefined ? [] : readAllowList(allow) };
}
