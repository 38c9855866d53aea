import { createHash } from "node:crypto";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { root, scratch } from "../../lab.ts";

const labs = join(root, "test/fixtures/labs");
export const releases = readdirSync(labs);

/** A copy of the lab that a release wrote. Default: this release's. */
export function storedLab(release = JSON.parse(readFileSync(join(root, "package.json"), "utf8")).version) {
  const folder = scratch();
  cpSync(join(labs, release), folder, { recursive: true });
  return folder;
}

export function filesIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.name.startsWith("."))
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();
}

/** A log with one more event, soundly chained. */
export function extended(log, event) {
  const { hash: prev = null, at, by, protocol } = log ? JSON.parse(log.trim().split("\n").at(-1)) : {};
  const body = JSON.stringify({ format: 1, at, by, protocol, ...event, prev });
  return `${log}${body.slice(0, -1)},"hash":"sha256:${createHash("sha256").update(body).digest("hex")}"}\n`;
}
