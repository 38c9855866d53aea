import { findingsOf } from "../reports/findings/findings.ts";
import { findingsText } from "../reports/findings/text.ts";
import { note } from "../studies/journal.ts";
import type { Study } from "../studies/study.ts";
import { replaceFile } from "../workspace/storage/store.ts";

/** Anchors a study's end in the journal, then renders its findings. A missing findings.md means: do both again. */
export async function publish(study: Study): Promise<void> {
  const { end } = study.state;
  if (!end) return;
  note(study.lab, { type: "study-ended", study: study.id, head: study.record.head, verdict: end.verdict });
  await replaceFile(study.path("findings"), findingsText(findingsOf(study)));
}
