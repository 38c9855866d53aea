import { existsSync, readFileSync } from "node:fs";
import { type Problem, Refusal } from "../../common/errors.ts";
import type { Lab } from "../../lab/lab.ts";
import { type Digest, digestOf } from "../../lab/storage/digest.ts";
import { damaged, replaceFile } from "../../lab/storage/store.ts";
import { manifestsOf } from "../../protocols/measures.ts";
import type { Recorded } from "../record/events.ts";
import { anchorRegistration, anchors, cutShort } from "../record/journal.ts";
import type { State } from "../record/state.ts";
import { requireStudy, Study } from "../study.ts";

/** Collects what a check refuses, so that one damaged file does not hide the next. */
export function problemOf(check: () => void): Problem[] {
  try {
    check();
    return [];
  } catch (error) {
    if (error instanceof Refusal) return [error.problem];
    throw error;
  }
}

/** Every frozen file, with its name for the user. */
export function frozenFiles({ state }: Study): Map<Digest, string> {
  const files = new Map<Digest, string>();
  for (const { protocol } of state.versions.values()) {
    for (const entry of manifestsOf(protocol).flat()) {
      if ("digest" in entry) files.set(entry.digest, `The frozen file "${entry.path}"`);
    }
    if (protocol.parity) files.set(protocol.parity.frozen, "The frozen parity fixture");
  }
  for (const text of textsOf(state)) files.set(text, "The copy of the registered text");
  return files;
}

/** The newest first. */
function textsOf({ registered, amendments }: State): Digest[] {
  return [...(registered ? [registered] : []), ...amendments].map(({ text }) => text).reverse();
}

/** Makes protocol.yaml the newest text, which it may lag behind just after an amendment. */
export async function restoreText(study: Study): Promise<void> {
  const [newest] = textsOf(study.state);
  if (!newest || digestOf(readFileSync(study.path("text"))) === newest) return;
  await replaceFile(study.path("text"), study.files.read(newest, "The amended text"));
}

/** Opens a study, and lists the edits to its text, its frozen files and the end of its record. */
export function inspect(
  lab: Lab,
  id: string,
  see?: (event: Recorded, study: Study) => void,
): { study: Study; problems: Problem[] } {
  // The journal is read first: whatever it names was in the record by then.
  const unseen = new Map((anchors(lab).get(id) ?? []).map((anchor) => [anchor.head, anchor]));
  let mayLag = false;
  const study = new Study(lab, id, (event, opening) => {
    unseen.delete(event.hash);
    mayLag = event.type === "amended" || (mayLag && !("stage" in event) && event.type !== "concluded");
    see?.(event, opening);
  });
  const problems = [...frozenFiles(study)].flatMap(([digest, name]) => problemOf(() => study.files.read(digest, name)));
  const [lost] = [...unseen.values()].reverse();
  if (lost) problems.push(cutShort(study.record.file, lost));
  const text = study.path("text");
  const texts = textsOf(study.state).slice(0, mayLag ? 2 : 1);
  if (!existsSync(text) || !texts.includes(digestOf(readFileSync(text)))) {
    const copy = texts[0] && study.files.path(texts[0]);
    const { problem } = damaged(text, `The registered text ${existsSync(text) ? "was edited" : "is missing"}.`);
    // The text of an amendment that was cut from the record looks edited, and must not be overwritten.
    if (!lost) problems.unshift({ ...problem, hint: `Copy ${copy} over it. To change a study, use \`lab amend\`.` });
  }
  return { study, problems };
}

/** A study that is as it was registered and recorded. */
export function openIntact(lab: Lab, id: string): Study {
  requireStudy(lab, id);
  anchorRegistration(lab, id);
  const { study, problems } = inspect(lab, id);
  if (problems[0]) throw new Refusal(problems[0]);
  return study;
}
