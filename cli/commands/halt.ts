import { publish } from "../../runner/publish.ts";
import { halt } from "../../studies/deviations.ts";
import { openIntact } from "../../studies/integrity.ts";
import { findLab } from "../../workspace/lab.ts";
import type { Common } from "../command.ts";
import type { Result } from "../output.ts";

export async function run(options: Common & { reason: string; approval?: string }, id: string): Promise<Result> {
  const study = openIntact(findLab(options.lab), id);
  halt(study, options.reason, options.approval);
  await publish(study);
  return {
    json: { study: id, verdict: "halted" },
    text: `"${id}" is halted. Its trials are kept, and are not evidence about its hypothesis.`,
  };
}
