import type { Common } from "../command.ts";
import type { Result } from "../output.ts";
import { probed, vetDraft } from "../shared/vetted.ts";

export async function run(options: Common, file: string): Promise<Result> {
  const vetted = await vetDraft(options, file);
  const { draft, parity, broken } = vetted;
  if (!parity) {
    throw draft.error(
      [],
      "no-parity",
      "This protocol names no fixture.",
      "Capture production, then add `parity: FIXTURE`.",
    );
  }
  const { ok, lines } = probed(vetted);
  const superseded = draft.warnings.find(({ code }) => code === "superseded")?.message;
  return {
    json: { ...parity, ok, broken, superseded },
    text: [...lines, superseded ?? ""].join("\n"),
    status: ok ? 0 : 1,
  };
}
