import { existsSync, readdirSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { InputError } from "../common/errors.ts";

/** A lab is its folder, as a real path. Nothing stored names it, so it can be moved. */
export type Lab = string;

export const settingsFile = "lab.yaml";
export const journalFile = "journal.jsonl";

/** What lab itself keeps at the top of a lab. */
export const ownFiles = [
  settingsFile,
  journalFile,
  "studies",
  "spending",
  "ticks",
  "archive",
  "handoffs",
  ".runners",
  ".cache",
];

/** The lab at or above a folder. */
export function labAround(folder: string): Lab | undefined {
  for (let at = resolve(folder); ; at = dirname(at)) {
    if (existsSync(join(at, settingsFile))) return realpathSync(at);
    if (at === dirname(at)) return undefined;
  }
}

/** The lab in the named folder, or else around the working folder. */
export function findLab(named?: string): Lab {
  const lab = named === undefined ? labAround(".") : existsSync(join(named, settingsFile)) && realpathSync(named);
  if (lab) return lab;
  throw new InputError({
    code: "no-lab",
    message: `There is no ${settingsFile} ${named === undefined ? "in this folder or above it" : `in ${named}`}.`,
    hint: "Make a lab with `lab init`, or name one with --lab DIR.",
  });
}

/** For a command that also works outside a lab. A named folder must still be one. */
export function optionalLab(named?: string): Lab | undefined {
  return named === undefined ? labAround(".") : findLab(named);
}

export function studyFolder(lab: Lab, id: string): string {
  return join(lab, "studies", id);
}

/** Where a study keeps what, within its folder. */
export const layout = {
  text: "protocol.yaml",
  record: "record.jsonl",
  findings: "findings.md",
  files: "files",
  outputs: "outputs",
  lease: ".lease",
} as const;

export function studyPath(lab: Lab, id: string, part: keyof typeof layout): string {
  return join(studyFolder(lab, id), layout[part]);
}

export function studyIds(lab: Lab): string[] {
  const folder = join(lab, "studies");
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith("."))
    .map(({ name }) => name)
    .sort();
}

/** Whether `path` is `folder` or lies under it. */
export function isWithin(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}
