import type { Vetted } from "../../runner/drafts/vet.ts";
import { isRegistered, register } from "../../studies/register.ts";
import { Refusal } from "../../workspace/errors.ts";
import type { Common } from "../command.ts";
import { type Result, tell } from "../output.ts";
import { probed, vetDraft, warningLines } from "../vetted.ts";

/** Vets a draft, and refuses one whose stages could not start. */
export async function vetRunnable(options: Common, file: string, done: "registered" | "amended"): Promise<Vetted> {
  const vetted = await vetDraft(options, file);
  const { ok, lines } = probed(vetted);
  if (ok) return vetted;
  throw new Refusal({
    code: vetted.broken.length > 0 ? "regime-broken" : "parity-failed",
    message: lines.join("\n"),
    hint: `Nothing was ${done}: its stages could not start.`,
  });
}

export async function run(options: Common, file: string): Promise<Result> {
  const vetted = await vetRunnable(options, file, "registered");
  const { lab, draft, frozen } = vetted;
  const already = isRegistered(lab, draft, frozen);
  const warning = already ? undefined : await register(lab, draft, frozen);
  if (warning) tell(warning);
  const { id } = frozen.protocol;
  const text = [
    ...warningLines(vetted),
    `${already ? `${id} is registered already` : `Registered ${id}`}, as ${frozen.hash}.`,
    already
      ? "`lab status` shows where it stands."
      : `Run it now with \`lab run ${id}\`, or leave it to the next tick.`,
  ];
  return { json: { study: id, hash: frozen.hash, warnings: draft.warnings }, text: text.join("\n") };
}
