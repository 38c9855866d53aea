import { isRegistered, register } from "../../studies/register.ts";
import type { Common } from "../command.ts";
import { type Result, tell } from "../output.ts";
import { checkRunnable, warningLines } from "../shared/checking.ts";

export async function run(options: Common, file: string): Promise<Result> {
  const checked = await checkRunnable(options, file, "registered");
  const { lab, draft, frozen } = checked;
  const already = isRegistered(lab, draft, frozen);
  const warning = already ? undefined : await register(lab, draft, frozen);
  if (warning) tell(warning);
  const { id } = frozen.protocol;
  const text = [
    ...warningLines(checked),
    `${already ? `${id} is registered already` : `Registered ${id}`}, as ${frozen.hash}.`,
    already
      ? "`lab status` shows where it stands."
      : `Run it now with \`lab run ${id}\`, or leave it to the next tick.`,
  ];
  return { json: { study: id, hash: frozen.hash, warnings: draft.warnings }, text: text.join("\n") };
}
