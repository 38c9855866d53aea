import { LabError, type Problem } from "../../workspace/errors.ts";
import { type Lab, studyIds } from "../../workspace/lab.ts";
import { type Entry, overviewPage } from "./overview.ts";
import type { Press } from "./press.ts";
import { type Notice, problemWords, studyPage } from "./study.ts";

interface Site {
  /** Each page's text by its file's name, the first page last. */
  pages: Map<string, string>;
  damaged: Problem[];
}

/** Every page of a lab. What is damaged is shown as such, and stops nothing else. */
export async function siteOf(lab: Lab, press: Press, notice: Notice, now: Date): Promise<Site> {
  const site: Site = { pages: new Map(), damaged: [] };
  const entries: Entry[] = [];
  for (const id of studyIds(lab)) {
    try {
      const { page, findings, study } = await studyPage(lab, id, notice);
      const file = press.nameOf("study", id);
      site.pages.set(file, press.print(page, file, "site"));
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
      if (!(error instanceof LabError)) throw error;
      site.damaged.push(error.problem);
      const answer = problemWords(error.problem, lab);
      entries.push({ study: id, title: id, standing: "damaged", answer, warnings: 0, deviations: 0 });
    }
  }
  site.pages.set("index.html", press.print(overviewPage(lab, entries, now, []), "index.html", "site"));
  return site;
}
