import type { Common } from "../command.ts";
import type { Result } from "../output.ts";
import { checkFile, probed } from "../shared/checking.ts";

export async function run(options: Common, file: string): Promise<Result> {
  const checked = await checkFile(options, file);
  const { draft, parity, broken } = checked;
  if (!parity) {
    throw draft.error(
      [],
      "no-parity",
      "This protocol names no fixture.",
      "Capture production, then add `parity: FIXTURE`.",
    );
  }
  const { ok, lines } = probed(checked);
  const superseded = draft.warnings.find(({ code }) => code === "superseded")?.message;
  return {
    json: { ...parity, ok, broken, superseded },
    text: [...lines, superseded ?? ""].join("\n"),
    status: ok ? 0 : 1,
  };
}
