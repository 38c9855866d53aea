import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { InputError } from "../../common/errors.ts";
import { replaceFile } from "../../lab/storage/store.ts";
import { signature, siteSignature } from "./page.ts";

/** Git may have changed a page's line ends. */
function startsWith(file: string, start: string): boolean {
  const isFile = statSync(file, { throwIfNoEntry: false })?.isFile();
  return Boolean(isFile && readFileSync(file).toString("utf8", 0, 1000).replace("\r\n", "\n").startsWith(start));
}

function refuseOthers(file: string): void {
  if (!existsSync(file) || startsWith(file, signature)) return;
  const message = "This is not a page that lab wrote, so it was left alone and nothing was written.";
  throw new InputError({ code: "not-a-report", at: { file }, message, hint: "Move it, or name another place." });
}

function makeFolder(folder: string): void {
  let nearest = folder;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  if (!statSync(nearest).isDirectory()) {
    const hint = "Name another place.";
    throw new InputError({ code: "usage", at: { file: nearest }, message: "This is a file, not a folder.", hint });
  }
  mkdirSync(folder, { recursive: true });
}

/** Writes a page that stands alone. It replaces only an earlier page. */
export async function writePage(file: string, text: string): Promise<void> {
  refuseOthers(file);
  makeFolder(dirname(file));
  await replaceFile(file, text);
}

/** Writes a site's pages, and removes those of an earlier site that it no longer has. Gives the names of those. */
export async function writeSite(folder: string, pages: ReadonlyMap<string, string>): Promise<string[]> {
  makeFolder(folder);
  for (const name of pages.keys()) refuseOthers(join(folder, name));
  const stale = readdirSync(folder).filter(
    (name) => name.endsWith(".html") && !pages.has(name) && startsWith(join(folder, name), siteSignature(name)),
  );
  for (const name of stale) rmSync(join(folder, name));
  for (const [name, text] of pages) await replaceFile(join(folder, name), text);
  return stale;
}
