import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { ifPossible, LabError } from "../../common/errors.ts";
import { git, gitError, gitHolding } from "../../common/git.ts";
import { journalFile, type Lab } from "../../lab/lab.ts";
import { readSettings } from "../../lab/settings/settings.ts";
import { lock, tryLease } from "../../lab/storage/lock.ts";

// A git that is killed leaves its lock files, and no git can work until they are gone. To remove a live git's lock
// would corrupt the index. So each commit keeps a note, which shows whether its git is dead and which locks were its own.

interface Note {
  id: string;
  subject: string;
  /** When its git began, by the disk's clock. The note's own time is when that git was last seen at work. */
  began?: number;
}

const beatMilliseconds = 250;
const notesFolder = (lab: Lab): string => join(lab, ".cache", "commits");

/** With `commit: true`, commits a study and the journal. Returns a warning if that failed, which loses nothing. */
export async function commitStudy(lab: Lab, id: string, subject: string): Promise<string | undefined> {
  const earlier = await finishCommits(lab);
  return (await commit(lab, { id, subject }, false)) ?? earlier.at(-1);
}

/** Makes the commits that a kill or another git's lock prevented. Returns what the user should know of them. */
export async function finishCommits(lab: Lab): Promise<string[]> {
  const folder = notesFolder(lab);
  const lines: string[] = [];
  for (const name of fs.existsSync(folder) ? fs.readdirSync(folder) : []) {
    const file = join(folder, name);
    // Its git inherited the lock on it, so this fails while either of them lives.
    const release = tryLease(file);
    if (!release) continue;
    try {
      const note = readNote(file);
      if (note?.began !== undefined) {
        const locks = await locksWritten(lab, note.began, fs.statSync(file).mtimeMs + 4 * beatMilliseconds);
        for (const each of locks) fs.rmSync(each, { force: true });
        if (locks.length > 0)
          lines.push(`A commit of "${note.id}" was killed. The locks that its git left are removed.`);
      }
      const warning = note && (await commit(lab, { id: note.id, subject: note.subject }, true));
      if (warning) lines.push(warning);
      fs.rmSync(file, { force: true });
    } finally {
      release();
    }
  }
  return lines;
}

/** Undefined for a note that was cut short, whose git never began. */
function readNote(file: string): Note | undefined {
  try {
    return JSON.parse(fs.readFileSync(file, "utf8"));
  } catch {
    return undefined;
  }
}

/** The lock files of a commit that were last written between these times. */
async function locksWritten(lab: Lab, from: number, to: number): Promise<string[]> {
  const branch = await git(lab, "symbolic-ref", "--quiet", "HEAD").catch(() => "HEAD");
  const asked = ["index", "HEAD", branch.trim()].flatMap((name) => ["--git-path", name]);
  const paths = await git(lab, "rev-parse", ...asked).catch(() => "");
  const locks = paths
    .split("\n")
    .filter(Boolean)
    .map((path) => resolve(lab, `${path}.lock`));
  const folder = locks[0] && dirname(locks[0]);
  // `commit --only` builds its tree in an index of its own.
  for (const name of folder ? fs.readdirSync(folder) : []) {
    if (folder && /^next-index-\d+\.lock$/.test(name)) locks.push(join(folder, name));
  }
  return locks.filter((file) => {
    const written = fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs;
    return written !== undefined && written >= from && written <= to;
  });
}

async function commit(lab: Lab, note: Note, isRetry: boolean): Promise<string | undefined> {
  const { id, subject } = note;
  try {
    if (!readSettings(lab).commit) return undefined;
    const paths = ["--", `studies/${id}`, journalFile, ":(exclude,glob)studies/*/.lease", ":(exclude,glob)**/*.part"];
    await withNote(lab, note, async (run) => {
      // A git that was killed may have made its commit, and not yet told the index.
      if (isRetry) await run("reset", "--quiet", ...paths);
      // Neither step stages any content, and `--only` leaves what the user has staged as it is.
      await run("add", "--intent-to-add", ...paths);
      if ((await git(lab, "status", "--porcelain", ...paths)).length === 0) return;
      await run("commit", "--quiet", "--only", "--message", subject, ...paths);
    });
    return undefined;
  } catch (error) {
    const why = error instanceof LabError ? error.message : gitError(error);
    const warning = `"${id}" is recorded, but could not be committed to git: ${why}`;
    if (!why.includes(".lock': File exists")) return warning;
    ifPossible(() => fs.writeFileSync(join(notesFolder(lab), randomUUID()), JSON.stringify(note)));
    return `${warning} Another git is at work, or one was killed. If none is running, delete that file. The next run commits it.`;
  }
}

/** Keeps a note on disk for as long as `work` runs git. */
async function withNote(
  lab: Lab,
  note: Note,
  work: (run: (...args: string[]) => Promise<void>) => Promise<void>,
): Promise<void> {
  const file = join(notesFolder(lab), randomUUID());
  fs.mkdirSync(notesFolder(lab), { recursive: true });
  const descriptor = fs.openSync(file, "wx");
  const beat = setInterval(() => ifPossible(() => fs.writeSync(descriptor, " ")), beatMilliseconds);
  let wasKilled = false;
  try {
    lock(descriptor);
    fs.writeSync(descriptor, JSON.stringify({ ...note, began: fs.fstatSync(descriptor).mtimeMs }));
    fs.fsyncSync(descriptor);
    await work((...args) => gitHolding(descriptor, lab, args));
  } catch (error) {
    wasKilled = Boolean(Object(error).signal);
    throw error;
  } finally {
    clearInterval(beat);
    if (!wasKilled) fs.rmSync(file, { force: true });
    fs.closeSync(descriptor);
  }
}
