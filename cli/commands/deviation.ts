import { findLab, studyIds } from "../../lab/lab.ts";
import { whoText } from "../../reports/findings/text.ts";
import { Study } from "../../studies/study.ts";
import type { Common } from "../command.ts";
import type { Result } from "../output.ts";

export function run(options: Common, id?: string): Result {
  const lab = findLab(options.lab);
  const deviations = (id === undefined ? studyIds(lab) : [id])
    .flatMap((study) => new Study(lab, study).state.deviations.map((deviation) => ({ study, ...deviation })))
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const entries = deviations.map(
    (each) =>
      `${each.at}  ${each.study}  by ${whoText(each)}\n  What: ${each.what}\n  Why:  ${each.reason.replaceAll("\n", "\n        ")}`,
  );
  return { json: { deviations }, text: entries.join("\n") || "No deviations." };
}
