import { chmodSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { scratch } from "../lab.ts";
import { settings } from "../models/studies.ts";
import { frozen } from "../protocols/drafts.ts";

const models = {
  claude: { api: "anthropic" },
  other: { api: "anthropic" },
  gpt: { api: "openai" },
  responses: { api: "openai-responses" },
  flash: { api: "gemini" },
};

/** `lab.yaml`, with a model for each API. */
export const labFor = (url = "http://127.0.0.1:9/v1") => ({ "lab.yaml": settings(url, models) });

/** A study of Claude Code, whose one arm is `a`. */
export function study(arm, baseline = {}, rest = {}) {
  return {
    id: "s",
    baseline: { agent: "claude-code", model: "claude", ...baseline },
    arms: { a: arm },
    outcomes: { ok: { when: { output: { contains: "yes" } } } },
    stages: [{ cases: "cases.csv" }],
    ...rest,
  };
}

export const freezeStudy = (draft, files = {}) => frozen(stringify(draft), { ...labFor(), ...files });

export const skill = (name, description, body) => `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;

/** Variables under which these scripts are on PATH. */
export function withPrograms(scripts) {
  const folder = scratch(Object.fromEntries(Object.entries(scripts).map(([name, text]) => [`bin/${name}`, text])));
  for (const name of Object.keys(scripts)) chmodSync(join(folder, "bin", name), 0o755);
  return { PATH: `${join(folder, "bin")}:${process.env.PATH}` };
}
