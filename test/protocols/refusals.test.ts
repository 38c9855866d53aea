import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { labWith } from "../study.ts";
import { unused } from "../trials/prompts/studies.ts";
import { draft, frozenIn, problemOf, registerByMethod1 } from "./drafts.ts";

const files = { "cases.csv": "input,kind,code\na,x,0\nb,null,3\n", "notes.md": "", ...unused };
const when = (test) => draft().replace("output: { equals: yes }", test);
const noHarm = "decide: { ok: { rule: no-harm } }";

function labOf(text) {
  const folder = labWith(text, files);
  mkdirSync(join(folder, "empty"));
  return folder;
}

test.each([
  ["null-label", draft({ when: 'equals: "{{kind}}"' })],
  ["not-a-label", draft({ when: 'contains: "{kind}"' })],
  ["bad-pattern", draft({ when: "matches: /yes/i" })],
  ["no-cases", draft({ outcome: 'where: { kind: [x, "null", z] }' })],
  ["no-files", draft({ baseline: "files: [empty]" })],
  ["exit-is-crash", when('exit_code: "{{code}}"')],
  ["unlisted-file", draft({ arms: "a: { run: cat notes.md - }" })],
  ["idle-change", draft({ baseline: "env: { MODE: a }", arms: "a: { env: { MDOE: b } }", stage: noHarm })],
  [
    "model-key",
    when("tool: rm").replace("run: cat", "run: cat, model: small, network: true, secrets: [OPENAI_API_KEY]"),
  ],
])("%s could give a false pass, so it refuses a new study, and only warns an old one", async (code, text) => {
  const folder = labOf(text);
  expect((await problemOf(frozenIn(folder))).code).toBe(code);
  await registerByMethod1(folder);
  expect((await frozenIn(folder)).warnings.map((warning) => warning.code)).toEqual([code]);
});

test.each([
  ["null as a JSON field's value", draft({ when: 'json: a, equals: "{{kind}}"' })],
  ["a pattern for a path", draft({ when: "matches: '[/]usr/'" })],
  ["an exit status of 0 alone", when("exit_code: 0")],
  ["a file that only an arm has", draft({ arms: "a: { files: [notes.md] }" }).replace("cat", "cat notes.md -")],
  ["a file that the setup writes", draft({ baseline: "setup: date > notes.md", arms: "a: { run: cat notes.md }" })],
])("%s is accepted without a warning", async (_, text) => {
  expect((await frozenIn(labOf(text))).warnings).toEqual([]);
});
