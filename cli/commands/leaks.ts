import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { text as readAll } from "node:stream/consumers";
import { InputError } from "../../common/errors.ts";
import { counted } from "../../common/text.ts";
import { findLab } from "../../lab/lab.ts";
import { readSettings } from "../../lab/settings/settings.ts";
import { exposedFiles } from "../../parity/exposed.ts";
import { type Leak, LeakGuard, leakRefusal } from "../../secrets/leaks/guard.ts";
import { installHook, pushedLeaks } from "../../secrets/leaks/push.ts";
import { loadSecrets } from "../../studies/secrets.ts";
import type { Common } from "../command.ts";
import { problemText, type Result, shortPath } from "../output.ts";

const maxMegabytes = 200;

export async function run(
  options: Common & { installHook?: boolean; push?: string },
  paths: string[],
): Promise<Result> {
  const lab = findLab(options.lab);
  if ([options.installHook, options.push, paths[0]].filter((given) => given !== undefined).length > 1)
    throw new InputError({ code: "usage", message: "Give paths, --install-hook or --push, and only one of them." });
  if (options.installHook) {
    const hook = installHook(lab, process.argv.slice(0, 2));
    return { json: { hook }, text: `${shortPath(hook)} now checks every commit before it is pushed.` };
  }
  const guard = new LeakGuard(readSettings(lab), loadSecrets(lab));
  if (options.push !== undefined) {
    const leaks = await pushedLeaks(lab, guard, options.push, await readAll(process.stdin));
    return resultOf(leaks, "The push is stopped", "");
  }
  const files = (paths.length > 0 ? paths : [lab]).flatMap((path) => {
    if (existsSync(path)) return filesUnder(realpathSync(path));
    throw new InputError({ code: "no-file", at: { file: path }, message: "There is no such file or folder." });
  });
  const leaks = files.flatMap((file) => {
    const [text, where] = [readContent(file), relative(lab, file)];
    const exposed = exposedFiles(text).flatMap((path) =>
      guard.reported(`an old parity fixture, with the values of the variables in ${guard.mask(path)}`, where),
    );
    return [...guard.leaks(text, where), ...exposed];
  });
  const clean = `No leak in ${counted(files.length, "file")}, of the kinds that can be recognised: secrets that are set in this shell or look like one, home paths, private addresses and listed hosts.`;
  return resultOf(leaks, "This must not leave the lab", clean);
}

function resultOf(leaks: Leak[], stopped: string, clean: string): Result {
  if (leaks.length === 0) return { json: { leaks }, text: clean };
  return { json: { leaks }, text: problemText(leakRefusal(stopped, leaks).problem), status: 1 };
}

function filesUnder(path: string): string[] {
  const stats = lstatSync(path);
  if (!stats.isDirectory()) return stats.isFile() || stats.isSymbolicLink() ? [path] : [];
  return readdirSync(path)
    .filter((name) => ![".git", ".cache", "node_modules"].includes(name))
    .flatMap((name) => filesUnder(join(path, name)));
}

/** Without its zero bytes, UTF-16 reads like any other text. */
function readContent(file: string): string {
  const stats = lstatSync(file);
  if (stats.isSymbolicLink()) return readlinkSync(file);
  if (stats.size <= maxMegabytes * 2 ** 20) return readFileSync(file, "utf8").replaceAll("\0", "");
  const message = `This is over ${maxMegabytes} MB, and can't be checked.`;
  throw new InputError({ code: "too-large", at: { file }, message, hint: "Name the other files." });
}
