import { findLab } from "../../lab/lab.ts";
import { publish } from "../../runner/study/publish.ts";
import { addDeviation } from "../../studies/deviations/deviations.ts";
import { openIntact } from "../../studies/verify/integrity.ts";
import type { Common } from "../command.ts";
import { type Result, tell } from "../output.ts";

export async function run(options: Common & { reason: string }, id: string): Promise<Result> {
  const study = openIntact(findLab(options.lab), id);
  addDeviation(study, options.reason);
  await publish(study, tell);
  return {
    json: { study: id, deviation: study.state.deviations.at(-1) },
    text: `Added to the audit log and the findings of "${id}".`,
  };
}
