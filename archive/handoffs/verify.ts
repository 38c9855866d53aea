import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Lab } from "../../lab/lab.ts";
import { digestOf } from "../../lab/storage/digest.ts";
import { type Found, straysIn } from "../../studies/verify/files.ts";
import { problemOf } from "../../studies/verify/integrity.ts";
import { findHandoff, type Handoff } from "./handoffs.ts";

/** The paths of a hand-off's files that are missing, or not as its log has them. */
export function editedFiles(lab: Lab, { id, task, files }: Handoff): string[] {
  return Object.entries({ ...files, "task.md": task }).flatMap(([name, digest]) => {
    const file = join(lab, "handoffs", id, name);
    return digestOf(existsSync(file) ? readFileSync(file) : "") === digest ? [] : [file];
  });
}

export function verifyHandoffs(lab: Lab): Found {
  const found: Found = { problems: [], notes: [] };
  const top = join(lab, "handoffs");
  for (const entry of existsSync(top) ? readdirSync(top, { withFileTypes: true }) : []) {
    if (!entry.isDirectory()) continue;
    // A damaged log is reported with the lab's others.
    problemOf(() => {
      const handoff = findHandoff(lab, entry.name);
      const named = handoff ? ["task.md", "change.diff", "findings.md"] : [];
      found.notes.push(...straysIn(join(top, entry.name), (name) => name === "log.jsonl" || named.includes(name)));
      for (const file of handoff ? editedFiles(lab, handoff) : []) {
        const hint = `Restore it from git, or write it anew with \`lab handoff open ${handoff?.study}\`.`;
        const message = `This file of a hand-off ${existsSync(file) ? "was edited" : "is missing"}.`;
        found.problems.push({ code: "edited", at: { file }, message, hint });
      }
    });
  }
  return found;
}
