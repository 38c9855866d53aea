import { digestOf } from "../../lab/storage/digest.ts";
import { replaceFile } from "../../lab/storage/store.ts";
import { type Findings, findingsOf } from "../../reports/findings/findings.ts";
import { qualifiersOf } from "../../reports/findings/qualifiers.ts";
import { findingsText } from "../../reports/findings/text.ts";
import { cacheQualifiers } from "../../reports/status/qualifiers.ts";
import { noteUse } from "../../studies/ledger/uses.ts";
import { commitStudy } from "../../studies/record/commit.ts";
import { noteInJournal } from "../../studies/record/journal.ts";
import type { Study } from "../../studies/study.ts";

/**
 * Anchors a study's end in the journal and the ledger, renders its findings and, if the lab is set to, commits it. A missing
 * findings.md means: do it all again. `say` is told of a commit that failed.
 */
export async function publish(study: Study, say: (line: string) => void = () => {}): Promise<Findings | undefined> {
  const { lab, id, state } = study;
  if (!state.end) return undefined;
  const findings = findingsOf(study);
  const [text, { verdict }] = [findingsText(findings), state.end];
  noteInJournal(lab, { type: "study-ended", study: id, head: study.record.head, verdict, findings: digestOf(text) });
  noteUse(study);
  cacheQualifiers(lab, findings, qualifiersOf(findings));
  await replaceFile(study.path("findings"), text);
  const warning = await commitStudy(lab, id, `Record the study ${id}: ${state.end.verdict}`);
  if (warning) say(warning);
  return findings;
}

/** Does an action on a study. What it added to the record, a refusal too, reaches the findings of one that has ended. */
export async function publishing(study: Study, say: (line: string) => void, action: () => unknown): Promise<void> {
  const { head } = study.record;
  try {
    await action();
  } finally {
    if (study.record.head !== head) await publish(study, say);
  }
}
