import { counted } from "../../reports/numbers.ts";
import { anchors } from "../../studies/journal.ts";
import { type Verification, verify } from "../../studies/verify.ts";
import { findLab, studyFolder, studyIds } from "../../workspace/lab.ts";
import { damaged } from "../../workspace/storage/store.ts";
import type { Common } from "../command.ts";
import { problemText, type Result } from "../output.ts";

export async function run(options: Common, id?: string): Promise<Result> {
  const lab = findLab(options.lab);
  const present = studyIds(lab);
  const registered = [...anchors(lab).keys()];
  const studies: Verification[] = [];
  for (const study of id === undefined ? new Set([...present, ...registered].sort()) : [id]) {
    if (present.includes(study) || !registered.includes(study)) studies.push(await verify(lab, study));
    else {
      const { problem } = damaged(studyFolder(lab, study), "The journal shows this study, and its folder is gone.");
      studies.push({ study, ok: false, events: 0, problems: [problem], notes: [] });
    }
  }
  const ok = studies.every((each) => each.ok);
  const lines = studies.flatMap(({ study, events, problems, notes }) => [
    problems.length > 0
      ? `${study}: ${counted(problems.length, "problem")}.`
      : `${study}: verified. Its ${counted(events, "event")}, stored files and verdicts all agree.`,
    ...[...problems, ...notes].map(problemText),
  ]);
  return { json: { ok, studies }, text: lines.join("\n") || "No study is registered.", status: ok ? 0 : 1 };
}
