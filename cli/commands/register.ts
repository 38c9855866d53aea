import { isRegistered, register } from "../../studies/register.ts";
import { Refusal } from "../../workspace/errors.ts";
import type { Common } from "../command.ts";
import type { Result } from "../output.ts";
import { probed, vetDraft, warningLines } from "../vetted.ts";

export async function run(options: Common, file: string): Promise<Result> {
  const vetted = await vetDraft(options, file);
  const { lab, draft, frozen } = vetted;
  const { ok, lines } = probed(vetted);
  if (!ok) {
    const hint = "Nothing was registered: its stages could not start.";
    throw new Refusal({
      code: vetted.broken.length > 0 ? "regime-broken" : "parity-failed",
      message: lines.join("\n"),
      hint,
    });
  }
  const already = isRegistered(lab, draft, frozen);
  if (!already) await register(lab, draft, frozen);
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
