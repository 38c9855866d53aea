import { join } from "node:path";
import { expect } from "vitest";
import { readSettings } from "../../lab/settings/settings.ts";
import { Draft } from "../../protocols/draft/draft.ts";
import { freeze } from "../../protocols/freeze/freeze.ts";
import { warnOf } from "../../protocols/warnings.ts";
import { pinsFor } from "../../runner/check/pins.ts";
import { register } from "../../studies/register.ts";
import { json, labWith } from "../study.ts";

/** A protocol with one top-level key a line: baseline on line 2, arms on 3, outcomes on 4 and stages on 5. */
export function draft({
  baseline = "",
  arms = "a: { run: tac }",
  outcome = "",
  when = "equals: yes",
  stage = "",
} = {}) {
  const more = (keys) => keys && `, ${keys}`;
  return `id: s
baseline: { run: cat${more(baseline)} }
arms: { ${arms} }
outcomes: { ok: { when: { output: { ${when} } }${more(outcome)} } }
stages: [{ cases: cases.csv${more(stage)} }]
`;
}

/** What `lab check` says against a draft. */
export async function refusal(text, files = {}, env = {}) {
  return (await json(labWith(text, files), ["check", "study.yaml"], 2, env)).error;
}

/** Freezes in this process, for tables that would be too slow through the command. */
export async function frozenIn(folder, file = "study.yaml") {
  const read = new Draft(join(folder, file));
  const settings = readSettings(folder);
  const pins = pinsFor(folder, () => {});
  const { protocol, hash } = await freeze(read, folder, settings, pins);
  warnOf(read, protocol, settings);
  return { protocol, hash, warnings: read.warnings };
}

export const frozen = (text, files = {}) => frozenIn(labWith(text, files));

export async function problemOf(freezing) {
  const error = await freezing.catch((thrown) => thrown);
  expect(error.problem, error.stack ?? "it was accepted").toMatchObject({ at: { file: expect.any(String) } });
  expect(error.problem.hint).toBeTruthy();
  return error.problem;
}

/** Registers a draft as the first release did. */
export async function registerByMethod1(folder, file = "study.yaml") {
  const read = new Draft(join(folder, file));
  const pins = { ...pinsFor(folder, () => {}), method: async () => 1 };
  await register(folder, read, await freeze(read, folder, readSettings(folder), pins));
}
