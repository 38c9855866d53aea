import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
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
import { errno, ifPossible } from "../../../common/errors.ts";
import { Fault } from "../../fault.ts";
import { removal, remove, removeFiles, systemPath, within } from "./folders.ts";
import { Launcher } from "./launcher.ts";
import type { PrivateFolders } from "./view.ts";

const prefix = "lab-trials-";

/** Empty folders are removed in the background, this many at a time: on some disks each takes a millisecond. */
const discardBatch = 32;
const maxBatches = 4;
const maxHeld = 16;

/**
 * Waits for the runner to end, however it does, and removes the folder. Unless told that all was closed, it first
 * kills (on Linux) whatever got away from its launcher but still has a trial's home.
 */
const reaper = `
read -r closed || for round in 1 2; do
  for file in $(grep -lsF "HOME=$1/" /proc/[0-9]*/environ); do
    file=\${file#/proc/}
    kill -s KILL "\${file%/*}"
  done
done
${removal} || { sleep 1; ${removal}; }`;

/** One runner's folder for its trials, with its launchers and the reaper that cleans up if the runner is killed. */
export class Scratch {
  readonly root: string;
  readonly #reaper: ChildProcessByStdio<Writable, null, null>;
  readonly #reaped: Promise<unknown>;
  readonly #idle: Launcher[] = [];
  /** Their pipes were still open, as they are for a moment while a container is torn down. */
  readonly #held: Launcher[] = [];
  readonly #discarded: string[] = [];
  readonly #removing: Promise<void>[] = [];
  #heartbeat: number | undefined;
  #names = 0;

  private constructor(root: string) {
    this.root = root;
    this.#reaper = spawn("/bin/sh", ["-c", reaper, "reaper", root], {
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
    await removeAbandoned(base);
    const scratch = new Scratch(mkdtempSync(join(base, prefix)));
    try {
      const fifo = join(scratch.root, "starting");
      const launcher = await scratch.launcher();
      scratch.#idle.push(launcher);
      await launcher.makeFifos([fifo]);
      scratch.#heartbeat = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
      renameSync(fifo, join(scratch.root, "alive"));
      return scratch;
    } catch (error) {
      await scratch.close();
      throw error;
    }
  }

  /** An unused path, which says nothing of the trial. */
  name(): string {
    return `${this.root}/${this.#names++}`;
  }

  async launcher(): Promise<Launcher> {
    for (let idle = this.#idle.pop(); idle; idle = this.#idle.pop()) {
      if (idle.alive) return idle;
      await this.#retire(idle);
    }
    const freed = this.#held.findIndex((held) => held.drain());
    return (freed < 0 ? undefined : this.#held.splice(freed, 1)[0]) ?? Launcher.start(this.name());
  }

  /** Passes on the rest of its command's output first. */
  async giveBack(launcher: Launcher): Promise<void> {
    if (launcher.drain()) this.#idle.push(launcher);
    else if (launcher.alive) this.#held.push(launcher);
    else await this.#retire(launcher);
    const oldest = this.#held.length > maxHeld ? this.#held.shift() : undefined;
    if (oldest) await this.#retire(oldest);
  }

  /** Removes a folder's files now, and the folder soon. It does not throw. */
  async discard(folder: string): Promise<void> {
    if (!removeFiles(folder)) return remove(folder);
    if (this.#discarded.push(folder) < discardBatch) return;
    if (this.#removing.push(remove(...this.#discarded.splice(0))) > maxBatches) await this.#removing.shift();
  }

  async close(): Promise<void> {
    const launchers = [...this.#idle.splice(0), ...this.#held.splice(0)];
    await Promise.all([...this.#removing, ...launchers.map((launcher) => launcher.close())]);
    this.#reaper.ref();
    this.#reaper.stdin.end("closed\n");
    await this.#reaped;
    if (existsSync(this.root)) await remove(this.root);
    if (this.#heartbeat !== undefined) closeSync(this.#heartbeat);
    this.#heartbeat = undefined;
  }

  async #retire(launcher: Launcher): Promise<void> {
    await launcher.close();
    await this.discard(launcher.folder);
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
