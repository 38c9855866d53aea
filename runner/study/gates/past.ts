import { existsSync, readFileSync } from "node:fs";
import { pastResults } from "../../../archive/ideas/summary.ts";
import { LabError } from "../../../common/errors.ts";
import { wordsIn } from "../../../common/text.ts";
import { type Lab, studyPath } from "../../../lab/lab.ts";
import type { Protocol } from "../../../protocols/protocol.ts";
import { findingsOf } from "../../../reports/findings/findings.ts";
import { statuses } from "../../../studies/status.ts";
import { Study } from "../../../studies/study.ts";

export interface PastFinding {
  id: string;
  title: string;
  verdict: string;
  summary: string;
}

const maxShown = 10;
const disproved = "premise-disproved";

/** Whether it can be cited against a premise. A pass can't, nor can a study that settled nothing. */
export function isNegative({ verdict }: Pick<PastFinding, "verdict">): boolean {
  return ["harms", "misses", "does-not-help", "too-small", "killed", "refuted", disproved].includes(verdict);
}

/** The findings that are nearest to a protocol in their words. */
export async function pastFindings(lab: Lab, protocol: Protocol): Promise<PastFinding[]> {
  const ended = (await statuses(lab)).filter(
    ({ study, verdict }) => study !== protocol.id && verdict && verdict !== "void" && verdict !== "halted",
  );
  // Only the nearest are folded: a lab may hold hundreds.
  const candidates = ended.map(({ study }) => {
    const file = studyPath(lab, study, "text");
    return { text: existsSync(file) ? readFileSync(file, "utf8") : "", open: () => findingOf(lab, study) };
  });
  for (const { id, title, change, verdict, premise, note } of pastResults(lab)) {
    if (!verdict && !premise) continue;
    const summary = [change, premise && `This premise was disproved: ${premise}`, note].filter(Boolean).join(" ");
    const finding = { id, title, verdict: premise ? disproved : (verdict ?? ""), summary };
    candidates.push({ text: `${title} ${summary}`, open: () => [finding] });
  }
  const { title, hypothesis, arms, outcomes } = protocol;
  const own = [title, hypothesis, ...arms.flatMap(({ changes }) => changes), ...outcomes.map(({ name }) => name)];
  return nearest(own.join(" "), candidates)
    .slice(0, maxShown)
    .flatMap(({ open }) => open());
}

function findingOf(lab: Lab, id: string): PastFinding[] {
  try {
    const { title, hypothesis, verdict, answer, arms } = findingsOf(new Study(lab, id));
    const changes = arms.slice(1).map(({ arm, changes }) => `"${arm}" changed ${changes.join(", ")}.`);
    const summary = [hypothesis && `The hypothesis: ${hypothesis}`, ...changes, answer].filter(Boolean).join(" ");
    return verdict ? [{ id, title: title ?? id, verdict, summary }] : [];
  } catch (error) {
    // A damaged record is no finding, and `lab status` tells of it.
    if (error instanceof LabError) return [];
    throw error;
  }
}

/** By the words that they share with `text`, a rare word counting for more. */
function nearest<T extends { text: string }>(text: string, candidates: readonly T[]): T[] {
  const scored = candidates.map((candidate) => ({ candidate, words: new Set(wordsIn(candidate.text)), score: 0 }));
  for (const word of new Set(wordsIn(text))) {
    const having = scored.filter(({ words }) => words.has(word));
    for (const each of having) each.score += Math.log((scored.length + 1) / having.length);
  }
  return scored.sort((a, b) => b.score - a.score).map(({ candidate }) => candidate);
}
