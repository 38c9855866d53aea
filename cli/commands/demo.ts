import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findingsOf } from "../../reports/findings/findings.ts";
import { findingsText } from "../../reports/findings/text.ts";
import { checkDraft } from "../../runner/check/check.ts";
import { advance } from "../../runner/study/advance.ts";
import { register } from "../../studies/register.ts";
import { Study } from "../../studies/study.ts";
import type { Common } from "../command.ts";
import type { Result } from "../output.ts";
import { makeLab } from "../shared/new-lab.ts";
import { running, studiesResult } from "../shared/running.ts";

export function run(options: Common): Promise<Result> {
  const lab = makeLab(mkdtempSync(join(tmpdir(), "lab-demo-")), ["demo"]);
  return running(options, true, async (runner) => {
    const { draft, frozen } = await checkDraft(lab, join(lab, "protocols", "stated-rules.yaml"), runner.say);
    const { id } = frozen.protocol;
    await register(lab, draft, frozen);
    runner.say(`Registered ${id}, whose cases and detector are made up, in a new lab: ${lab}`);
    const advanced = await advance(lab, id, runner);
    if (advanced.state !== "ended") return studiesResult([advanced], runner, 1);
    const findings = findingsOf(new Study(lab, id));
    const next = `The pairs behind this: lab trials ${id} --lab ${lab}\nA lab of your own: lab init my-lab`;
    return { json: { ...findings, lab }, text: `\n${findingsText(findings)}\n${next}` };
  });
}
