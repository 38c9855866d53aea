import { relative } from "node:path";
import { inspect } from "../../studies/integrity.ts";
import type { Study } from "../../studies/study.ts";
import { type Problem, Refusal } from "../../workspace/errors.ts";
import type { Lab } from "../../workspace/lab.ts";
import { type Findings, findingsOf } from "../findings/findings.ts";
import type { StageFindings } from "../findings/stage.ts";
import { findingsText } from "../findings/text.ts";
import { toneOf } from "../tone.ts";
import { effects } from "./effects.ts";
import { html } from "./html.ts";
import type { Page } from "./page.ts";
import { pairsSection } from "./pairs.ts";
import { proseOf } from "./prose.ts";
import { type Moment, momentOf, timeline } from "./timeline.ts";

/** News that bears on a study and is no part of its findings. */
export type Notice = (study: Study) => Promise<string | undefined>;

/** A study's findings, word for word, with its figures, timeline and pairs. Throws if the study is damaged. */
export async function studyPage(
  lab: Lab,
  id: string,
  notice: Notice,
): Promise<{ page: Page; findings: Findings; study: Study }> {
  const moments: Moment[] = [];
  const { study, problems } = inspect(lab, id, (event) => {
    const moment = momentOf(event);
    if (moment) moments.push(moment);
  });
  if (problems[0]) throw new Refusal(problems[0]);
  const findings = findingsOf(study);
  const news = await notice(study);
  const { title, opening, sections } = proseOf(findingsText(findings));
  const figures = findings.stages.flatMap((stage) =>
    stage.comparisons.map((comparison) => ({ comparison, stage: stage.id, discounted: discountOf(stage) })),
  );
  const page = {
    title,
    kicker: `Study ${id}`,
    opening: html`${news && html`<blockquote><p>${news}</p></blockquote>`}<div class="answer ${toneOf(findings.verdict ?? "")}">${opening}</div>`,
    sections: [
      ...(figures.length > 0 ? [{ title: "Effects", body: effects(figures) }] : []),
      ...sections,
      timeline(moments, findings.deviations),
      pairsSection(study),
    ],
  };
  return { page, findings, study };
}

function discountOf({ verdict, role }: StageFindings): string | undefined {
  if (verdict === "void") return "void: not evidence";
  return role === "pilot" ? "pilot: proves nothing" : undefined;
}

export function problemWords({ at, message }: Problem, lab: Lab): string {
  return `${at ? `${relative(lab, at.file)}: ` : ""}${message}`;
}
