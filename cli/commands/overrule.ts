import { findLab } from "../../lab/lab.ts";
import { publishing } from "../../runner/study/publish.ts";
import { overrule } from "../../studies/deviations/deviations.ts";
import { openIntact } from "../../studies/verify/integrity.ts";
import type { Common } from "../command.ts";
import { type Result, tell } from "../output.ts";

export async function run(options: Common & { reason: string; approval?: string }, id: string): Promise<Result> {
  const study = openIntact(findLab(options.lab), id);
  await publishing(study, tell, () => overrule(study, options.reason, options.approval));
  return {
    json: { study: id, deviation: study.state.deviations.at(-1) },
    text: `The reviewer of "${id}" is overruled, and the findings will say so. Run it with \`lab run ${id}\`.`,
  };
}
