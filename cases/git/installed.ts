import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { objectOf, stringOf } from "../../input/json.ts";

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** An installer records where a package came from in `direct_url.json`. An editable one copies no code. */
function isCopyOf(repository: string, record: string): boolean {
  try {
    const { url, dir_info } = objectOf(JSON.parse(readFileSync(join(record, "direct_url.json"), "utf8")));
    const source = realpathSync(fileURLToPath(stringOf(url)));
    return (
      objectOf(dir_info).editable !== true && (source === repository || dirname(source) === join(repository, "dist"))
    );
  } catch {
    return false;
  }
}

/** The record of a Python package that was copied from the repository into an environment on PATH. */
export function findInstalledCopy(repository: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((bin) => namesIn(join(dirname(bin), "lib")))
    .filter((folder) => /\/(python|pypy)[^/]*$/.test(folder))
    .flatMap((folder) => namesIn(join(folder, "site-packages")))
    .find((record) => record.endsWith(".dist-info") && isCopyOf(repository, record));
}
