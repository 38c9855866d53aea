import { commandChecks } from "./checks/commands.ts";
import { folderChecks } from "./checks/folders.ts";
import { networkChecks } from "./checks/network.ts";
import { type Check, Rig } from "./checks/rig.ts";
import type { Sandbox } from "./sandbox.ts";

/** What every kind of sandbox must do. To run them one by one: `new Rig(sandbox, { image }).run(check)`, then `close`. */
export const checks: readonly Check[] = [...folderChecks, ...commandChecks, ...networkChecks];

/** Runs each check that applies to this kind of sandbox, in two containers. An image needs `sh` and busybox's tools. */
export async function* selfCheck(
  sandbox: Sandbox,
  options: { image?: string } = {},
): AsyncIterable<{ name: string; problem?: string }> {
  const rig = new Rig(sandbox, options);
  try {
    for (const check of checks) {
      if (check.contained && sandbox.kind === "process") continue;
      const problem = await rig.run(check);
      yield problem === undefined ? { name: check.name } : { name: check.name, problem };
    }
  } finally {
    await rig.close();
  }
}
