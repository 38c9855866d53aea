import type { Call } from "../../models/call.ts";
import { textsIn, toolCalls } from "../../models/content.ts";
import { Fault } from "../fault.ts";

/** A command whose whole output is bubblewrap's complaint, under the few lines that the agent puts before it. */
const failure =
  /^(?:[\s\S]{0,300}\n)?(?:Output:\s+|Exit code \d+\n)(bwrap: .*(?:namespace|uid map|loopback|permitted).*)\s*$/;

/**
 * An agent's own sandbox can't start inside the lab's. The agent then exits 0 with every command failed, and each arm
 * would fail for a reason that is not its own. Only the agent sees that, so it is read from what it tells its model.
 */
export function nestedSandboxFault(calls: readonly Call[]): Fault | undefined {
  const last = calls.findLast(({ endpoint }) => endpoint !== "count-tokens");
  const texts = textsIn(last?.request ?? {});
  const said = texts.flatMap((text) => (text.length < 1000 && failure.exec(text)?.[1]) || []);
  if (!said[0]) return undefined;
  // A task may be about bubblewrap, and then other commands do run.
  const ranWell = texts.some((text) => /^Process exited with code 0$/m.test(text));
  if (ranWell || toolCalls(calls).some(({ input }) => JSON.stringify(input)?.includes("bwrap"))) return undefined;
  return new Fault(
    "setup-failed",
    `The agent's own sandbox can't start inside the lab's, so its commands failed (${said[0].slice(0, 200)}). ` +
      "Write `agent:` in place of `run`, or turn its sandbox off, as with `codex exec -s danger-full-access`.",
  );
}
