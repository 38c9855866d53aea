import { messageOf } from "../../common/errors.ts";
import { Fault } from "../fault.ts";
import { bubblewrap } from "./host/bubblewrap.ts";
import { countsProcesses } from "./host/contained.ts";
import { type Isolation, sandboxOver } from "./host/container.ts";
import { asFault } from "./host/faults.ts";
import { plainProcess } from "./host/process.ts";
import { findPrograms } from "./host/programs.ts";
import { Scratch } from "./host/scratch.ts";
import { privateFolders } from "./host/view.ts";
import type { Sandbox, SandboxKind, SandboxOptions } from "./sandbox.ts";

/** The sandbox over the host's programs: bubblewrap where it really runs, and otherwise a plain process. */
export async function hostSandbox(
  options: SandboxOptions,
  kind?: "bubblewrap" | "process",
): Promise<{ sandbox: Sandbox; whyNotBubblewrap?: string }> {
  const hidden = privateFolders(options.lab);
  const scratch = await Scratch.make(hidden).catch((error: unknown) => {
    throw asFault(error, "Could not make a folder for trials");
  });
  try {
    const programs = findPrograms(hidden, scratch.root);
    const over = (isolation: Isolation): Sandbox => sandboxOver(scratch, isolation);
    if (kind === "process") return { sandbox: over(plainProcess(programs)) };
    try {
      return { sandbox: over(await bubblewrap(scratch, programs, hidden)) };
    } catch (error) {
      // A full disk is no reason to run a study without containment.
      if (kind === "bubblewrap" || !(error instanceof Fault) || error.code !== "sandbox-failed") throw error;
      return { sandbox: over(plainProcess(programs)), whyNotBubblewrap: messageOf(error) };
    }
  } catch (error) {
    await scratch.close();
    throw asFault(error, "Could not prepare the sandbox");
  }
}

/** The limits that a kind of sandbox accepts but cannot enforce on this machine. */
export function unenforced(kind: SandboxKind): ("memory" | "processes")[] {
  if (kind === "process") return ["memory", "processes"];
  return kind === "bubblewrap" && !countsProcesses() ? ["processes"] : [];
}
