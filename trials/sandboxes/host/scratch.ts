import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import {
  accessSync,
  closeSync,
  constants,
  lstatSync,
  mkdtempSync,
  openSync,
  readdirSync,
  realpathSync,
  renameSync,
} from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Writable } from "node:stream";
import { errno } from "../../../workspace/errors.ts";
import { Fault } from "../../fault.ts";
import { ifPossible } from "./faults.ts";
import { removal, remove, systemPath, within } from "./folders.ts";
import { makeFifos, Pipes } from "./pipes.ts";
import type { PrivateFolders } from "./view.ts";

const prefix = "lab-trials-";

/**
 * Follows the process groups that are running until its input ends, as it does however the runner dies.
 * Then it kills them, and on Linux whatever left them but still has a trial's home, and removes the folder.
 */
const reaper = `
groups=' '
while read -r change group; do
  case $change$groups in
    +*) groups="$groups$group " ;;
    *" $group "*) groups="\${groups%% $group *} \${groups#* $group }" ;;
  esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
[ "$groups" = ' ' ] || for file in $(grep -lsF "HOME=$1/" /proc/[0-9]*/environ); do
  file=\${file#/proc/}
  kill -s KILL "\${file%/*}"
done
${removal}`;

/** One runner's folder for its trials, and the reaper that cleans up if the runner is killed. */
export class Scratch {
  readonly root: string;
  readonly pipes: Pipes;
  readonly #reaper: ChildProcessByStdio<Writable, null, null>;
  readonly #reaped: Promise<unknown>;
  #heartbeat: number | undefined;
  #names = 0;

  private constructor(root: string) {
    this.root = root;
    this.pipes = new Pipes(root);
    this.#reaper = spawn("/bin/sh", ["-c", reaper, "lab-reaper", root], {
      cwd: "/",
      env: { PATH: systemPath },
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
    this.#reaped = once(this.#reaper, "exit").catch(() => {});
    this.#reaper.stdin.on("error", () => {});
    this.#reaper.unref();
    if (this.#reaper.stdin instanceof Socket) this.#reaper.stdin.unref();
  }

  static async make(hidden: PrivateFolders): Promise<Scratch> {
    const base = temporaryFolder(hidden);
    const scratch = new Scratch(mkdtempSync(join(base, prefix)));
    try {
      const fifo = join(scratch.root, "starting");
      await Promise.all([makeFifos([fifo]), removeAbandoned(base)]);
      scratch.#heartbeat = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
      renameSync(fifo, join(scratch.root, "alive"));
      return scratch;
    } catch (error) {
      await scratch.close();
      throw error;
    }
  }

  /** Takes the lines `+ GROUP` and `- GROUP`. */
  get reaper(): Writable {
    if (!this.#reaper.stdin.writable) throw new Fault("sandbox-failed", "The sandbox's clean-up process has ended.");
    return this.#reaper.stdin;
  }

  forget(group: number): void {
    this.#reaper.stdin.write(`- ${group}\n`);
  }

  /** An unused path, which says nothing of the trial. */
  name(): string {
    return `${this.root}/${this.#names++}`;
  }

  async close(): Promise<void> {
    this.#reaper.ref();
    this.#reaper.stdin.end();
    await this.#reaped;
    if (ifPossible(() => lstatSync(this.root))) await remove(this.root);
    if (this.#heartbeat !== undefined) closeSync(this.#heartbeat);
    this.#heartbeat = undefined;
  }
}

/** Programs look for settings in the folders above their own, so trials run under neither the home nor the lab. */
function temporaryFolder({ home, lab }: PrivateFolders): string {
  for (const candidate of [tmpdir(), "/tmp", "/var/tmp"]) {
    const folder = ifPossible(() => {
      accessSync(candidate, constants.W_OK);
      return realpathSync(candidate);
    });
    if (folder && !within(lab, folder) && !(home && within(home, folder))) return folder;
  }
  throw new Fault(
    "sandbox-failed",
    "There is no temporary folder for trials. Set TMPDIR to a writable folder outside the home folder and the lab.",
  );
}

/** For when the reaper died too. A runner holds `alive` open; its process id could belong to another container. */
async function removeAbandoned(base: string): Promise<void> {
  for (const name of ifPossible(() => readdirSync(base)) ?? []) {
    if (!name.startsWith(prefix)) continue;
    const folder = join(base, name);
    try {
      const found = lstatSync(folder);
      if (!found.isDirectory() || found.uid !== process.getuid?.()) continue;
      closeSync(openSync(join(folder, "alive"), constants.O_WRONLY | constants.O_NONBLOCK));
    } catch (error) {
      if (errno(error) === "ENXIO") await remove(folder);
    }
  }
}
