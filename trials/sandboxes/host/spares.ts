import { chmodSync, lstatSync, readdirSync, unlinkSync } from "node:fs";
import { ifPossible } from "../../../workspace/errors.ts";
import type { Folders } from "./container.ts";

/** More would only be left over from a burst. */
const mostSpares = 64;
/** A folder that has held more may have grown, which would show. */
const mostFiles = 32;

function changeTime(path: string): bigint | undefined {
  return ifPossible(() => lstatSync(path, { bigint: true }).ctimeNs);
}

/**
 * Folders that a trial left untouched, emptied for the next one: making and removing them is a tenth of a short trial.
 * Whatever is done to a folder (its entries, mode, times or attributes) moves its change time, which no trial can set.
 */
export class Spares {
  readonly #roots: string[] = [];

  /** Undefined unless this disk gives even the quickest change a time of its own, as Linux does since 6.13. */
  static under(folder: string): Spares | undefined {
    const { mode } = lstatSync(folder);
    const times = Array.from({ length: 16 }, () => {
      chmodSync(folder, mode);
      return changeTime(folder);
    });
    return new Set(times).size === times.length ? new Spares() : undefined;
  }

  take(): string | undefined {
    return this.#roots.pop();
  }

  /** Call it once the files are laid. What it returns keeps the folders if they are fit, when no process is left. */
  watch(root: string, folders: Folders): () => boolean {
    const laid = Object.values(folders).map((folder: string) => ({ folder, time: changeTime(folder) }));
    return () =>
      this.#roots.length < mostSpares &&
      laid.every(({ folder, time }) => time !== undefined && changeTime(folder) === time) &&
      [folders.work, folders.home].every(emptied) &&
      this.#roots.push(root) > 0;
  }
}

/** False for a folder that holds folders, which can't be unlinked. */
function emptied(folder: string): boolean {
  const done = ifPossible(() => {
    const names = readdirSync(folder);
    if (names.length > mostFiles) return false;
    for (const name of names) unlinkSync(`${folder}/${name}`);
    return true;
  });
  return done === true;
}
