import { findLab } from "../../lab/lab.ts";
import { noteDeadRunner, withLease } from "../../runner/study/lease.ts";
import { publishing } from "../../runner/study/publish.ts";
import { halt } from "../../studies/deviations/deviations.ts";
import { openIntact } from "../../studies/verify/integrity.ts";
import type { Common } from "../command.ts";
import { type Result, tell } from "../output.ts";

export async function run(options: Common & { reason: string; approval?: string }, id: string): Promise<Result> {
  const study = openIntact(findLab(options.lab), id);
  if (study.state.running) await withLease(study.lab, id, async () => noteDeadRunner(study));
  await publishing(study, tell, () => halt(study, options.reason, options.approval));
  const verdict = study.state.end?.verdict;
  const rest =
    verdict === "halted"
      ? "Its trials are kept, and are not evidence about its hypothesis."
      : `The verdict that it had before it was amended stands: ${verdict}.`;
  return { json: { study: id, verdict }, text: `"${id}" is halted. ${rest}` };
}
