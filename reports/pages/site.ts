import { fieldChecks } from "../../archive/field/checks.ts";
import { spendingOf } from "../../models/spending.ts";
import { studyIds } from "../../workspace/lab.ts";
import { type Entry, overviewPage } from "./overview.ts";
import type { Press } from "./press.ts";
import { type Source, sectionOf } from "./source.ts";
import { studyPage } from "./study.ts";
import { fieldBody, spendingBody } from "./summaries.ts";

/** Each page's text by its file's name. The first page comes last, so that it never links to one not yet written. */
export async function siteOf(source: Source, press: Press, now: Date): Promise<Map<string, string>> {
  const pages = new Map<string, string>();
  const entries: Entry[] = [];
  for (const id of studyIds(source.lab)) {
    try {
      const { page, findings, study } = await studyPage(source, id);
      const file = press.nameOf("study", id);
      pages.set(file, press.print(page, file, "site"));
      const { paused, stages, lastAt } = study.state;
      entries.push({
        study: id,
        title: page.title,
        standing: findings.verdict ?? (paused ? "paused" : stages.size > 0 ? "under-way" : "registered"),
        answer: findings.answer.split("\n")[0] ?? "",
        warnings: findings.warnings.length,
        deviations: findings.deviations.length,
        file,
        since: findings.ended ?? lastAt,
      });
    } catch (error) {
      entries.push({
        study: id,
        title: id,
        standing: "damaged",
        answer: source.damage(error),
        warnings: 0,
        deviations: 0,
      });
    }
  }
  const overview = overviewPage(source.lab, entries, now, [
    ...sectionOf("Field checks", source.read(fieldChecks), fieldBody),
    ...sectionOf("Spending", source.read(spendingOf), spendingBody),
  ]);
  return pages.set("index.html", press.print(overview, "index.html", "site"));
}
