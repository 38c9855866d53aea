import { Refusal } from "../../common/errors.ts";
import { findLab } from "../../lab/lab.ts";
import { noteDeadRunner, withLease } from "../../runner/study/lease.ts";
import { publishing } from "../../runner/study/publish.ts";
import { amend, proposal } from "../../studies/amendments/amend.ts";
import { commitStudy } from "../../studies/record/commit.ts";
import { requireStudy } from "../../studies/study.ts";
import { openIntact } from "../../studies/verify/integrity.ts";
import type { Common } from "../command.ts";
import { type Result, tell } from "../output.ts";
import { assessmentLines } from "../shared/amending.ts";
import { checkRunnable, warningLines } from "../shared/checking.ts";

interface Options extends Common {
  reason: string;
  approval?: string;
  dryRun?: boolean;
}

export async function run(options: Options, id: string, file: string): Promise<Result> {
  const lab = findLab(options.lab);
  requireStudy(lab, id);
  const checked = await checkRunnable(options, file, "amended");
  const { draft, frozen } = checked;
  if (options.dryRun) {
    const assessment = proposal(openIntact(lab, id), draft, frozen);
    const text = [
      ...warningLines(checked),
      `Nothing was amended. This would change in ${id}:`,
      ...assessmentLines(assessment),
    ];
    return { json: { study: id, hash: frozen.hash, ...assessment, warnings: draft.warnings }, text: text.join("\n") };
  }

  const amendment = await withLease(lab, id, async () => {
    const study = openIntact(lab, id);
    noteDeadRunner(study);
    await publishing(study, tell, () => amend(study, draft, frozen, options));
    const warning = await commitStudy(lab, id, `Amend the study ${id}`);
    if (warning) tell(warning);
    return study.state.amendments.at(-1);
  });
  if (!amendment) {
    const message = `A runner is working on "${id}", so nothing was amended.`;
    throw new Refusal({ code: "busy", message, hint: "Stop it, or wait for it. Its recorded trials are kept." });
  }
  const text = [
    ...warningLines(checked),
    `Amended ${id}, from ${amendment.from} to ${amendment.to}:`,
    ...assessmentLines(amendment),
    `Go on with \`lab run ${id}\`, or leave it to the next tick.`,
  ];
  return { json: { study: id, hash: frozen.hash, ...amendment, warnings: draft.warnings }, text: text.join("\n") };
}
