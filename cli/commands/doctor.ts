import { optionalLab } from "../../lab/lab.ts";
import { examine } from "../../runner/check/doctor/doctor.ts";
import type { Common } from "../command.ts";
import type { Result } from "../output.ts";

export async function run(options: Common): Promise<Result> {
  const checks = await examine(optionalLab(options.lab));
  const ok = checks.every(({ state }) => state !== "fails");
  const lines = checks.map(
    ({ name, state, detail, hint }) => `${state.padEnd(7)} ${name}: ${detail}${hint ? `\n        ${hint}` : ""}`,
  );
  return { json: { ok, checks }, text: lines.join("\n"), status: ok ? 0 : 1 };
}
