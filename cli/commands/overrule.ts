import { overrule } from "../../studies/gates/overrule.ts";
import { openIntact } from "../../studies/integrity.ts";
import { findLab } from "../../workspace/lab.ts";
import type { Common } from "../command.ts";
import type { Result } from "../output.ts";

export function run(options: Common & { reason: string; approval?: string }, id: string): Result {
  const study = openIntact(findLab(options.lab), id);
  overrule(study, options.reason, options.approval);
  return {
    json: { study: id, deviation: study.state.deviations.at(-1) },
    text: `The reviewer of "${id}" is overruled, and the findings will say so. Run it with \`lab run ${id}\`.`,
  };
}
