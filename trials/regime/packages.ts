import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { RegimeReading } from "./regime.ts";
import { fingerprint, stamp } from "./witness.ts";

/**
 * The packages of the Python environment that a program belongs to, if it does. Their names and versions must hold,
 * and the text of top-level modules. No more is read: an environment can have a hundred thousand files.
 */
export function readPackages(program: string): RegimeReading | undefined {
  const root = dirname(dirname(program));
  const lib = join(root, "lib");
  if (!(basename(program).startsWith("python") || existsSync(join(root, "pyvenv.cfg"))) || !existsSync(lib))
    return undefined;
  const folders = readdirSync(lib)
    .map((version) => join(lib, version, "site-packages"))
    .filter((folder) => existsSync(folder));
  const entries = folders.flatMap((folder) =>
    readdirSync(folder)
      .sort()
      .map((name) => join(folder, name)),
  );
  const installed = entries.filter((entry) => /\.(dist-info|egg-info)$/.test(entry)).map((entry) => basename(entry));
  if (folders.length === 0) return undefined;
  const modules = entries.filter((entry) => /\.(py|pth)$/.test(entry));
  const contents = modules.map((module) => readFileSync(module, "latin1"));
  return {
    value: `${installed.length} installed, ${fingerprint([...installed, ...contents])}`,
    witness: fingerprint(modules.map(stamp)),
  };
}
