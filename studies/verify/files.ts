import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Problem } from "../../common/errors.ts";
import { digestOf } from "../../lab/storage/digest.ts";
import { anchors } from "../record/journal.ts";
import type { Study } from "../study.ts";

export interface Found {
  problems: Problem[];
  /** Worth knowing, and no sign of an edit. */
  notes: Problem[];
}

/** findings.md is checked against its hash in the journal, and not rendered again: a later release may reword it. */
export function checkFindings(study: Study): Found {
  const { lab, id, state, record } = study;
  const file = study.path("findings");
  const hint = `\`lab run ${id}\` writes it anew from the record, once it is deleted.`;
  const about = (code: string, message: string): Problem[] => [{ code, at: { file }, message, hint }];
  if (!existsSync(file)) return { problems: [], notes: state.end ? about("missing", "The findings are missing.") : [] };
  const digest = digestOf(readFileSync(file));
  const ends = (anchors(lab).get(id) ?? []).filter(({ type }) => type === "study-ended");
  const isUnhashed = ends.every(({ findings }) => findings === undefined);
  const written = ends.findLast(({ findings }) => isUnhashed || findings === digest);
  if (!written || written.verdict !== state.end?.verdict) {
    const message = written
      ? "These findings are of an earlier end of the study."
      : "The journal lacks these findings: they were edited, or it was cut short.";
    return { problems: about("edited", message), notes: [] };
  }
  const isBehind = written.head !== record.head;
  return { problems: [], notes: isBehind ? about("outdated", "The record has grown since this was written.") : [] };
}

/** A kill leaves such files too, so they are no sign of an edit. Hidden ones are leases, or a file manager's. */
export function straysIn(folder: string, isKnown: (name: string) => boolean): Problem[] {
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  const [first, ...more] = names.filter((name) => !name.startsWith(".") && !isKnown(name));
  if (first === undefined) return [];
  const message = `No log names this file${more.length > 0 ? `, nor ${more.length} more beside it` : ""}: it is not checked, and counts for nothing.`;
  return [{ code: "stray", at: { file: join(folder, first) }, message }];
}

export function tornNotes({ file, tornLine: line }: { file: string; tornLine: number | undefined }): Problem[] {
  const message = "The last line is torn: its writer stopped in mid-line. The next write sets it aside.";
  return line ? [{ code: "torn-tail", at: { file, line }, message }] : [];
}
