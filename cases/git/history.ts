import { realpathSync } from "node:fs";
import { InputError } from "../../common/errors.ts";
import { git, gitError } from "../../common/git.ts";

export interface Commit {
  commit: string;
  parents: string[];
}

export interface History {
  /** A real path. If it is a folder inside a repository, only that folder counts. */
  repository: string;
  /** All that HEAD comes from, each before its parents and otherwise the newest first. */
  commits: Commit[];
}

export async function readHistory(typed: string): Promise<History> {
  try {
    const lines = (await git(typed, "rev-list", "--date-order", "--parents", "HEAD", "--")).trimEnd().split("\n");
    const commits = lines.map((line) => line.split(" ")).map(([commit = "", ...parents]) => ({ commit, parents }));
    return { repository: realpathSync(typed), commits };
  } catch (error) {
    throw new InputError({
      code: "no-repository",
      message: `"${typed}" is not a git repository with commits (${gitError(error)}).`,
      hint: "Name the folder of a clone. For a repository on a server, run `git clone` first.",
    });
  }
}

const diffTree = ["--literal-pathspecs", "-c", "core.quotePath=false", "diff-tree", "-r", "--relative"];

/** The paths that a commit adds, edits or deletes. A renamed file is both of its names. */
export async function readChangedPaths(repository: string, { commit }: Commit): Promise<string[]> {
  const names = await git(repository, ...diffTree, "--no-renames", "--name-only", "-z", `${commit}^`, commit);
  return names.split("\0").filter(Boolean);
}

/** Past this many paths, a command line could be too long, and a model would not read the diff. */
const maxPaths = 200;

export async function readDiff(
  repository: string,
  commit: string,
  paths: readonly string[],
  context: number,
): Promise<string> {
  if (paths.length === 0) return "";
  return git(repository, ...diffTree, "-M", `-U${context}`, `${commit}^`, commit, "--", ...paths.slice(0, maxPaths));
}

/** A commit's message without the lines that name its authors and reviewers. */
export async function readMessage(repository: string, commit: string): Promise<string> {
  const listing = await git(repository, "rev-list", "-1", "--encoding=UTF-8", "--format=%B", commit, "--");
  const message = listing.slice(listing.indexOf("\n") + 1);
  return message
    .replace(/\r\n/g, "\n")
    .replace(/^([\w-]+-by|Change-Id): .*\n?/gim, "")
    .trim();
}

/** Who wrote a commit and when, which an amended, rebased or cherry-picked copy keeps. */
export async function readAuthorship(repository: string, commit: string): Promise<string> {
  const listing = await git(repository, "rev-list", "-1", "--format=%ae %at", commit, "--");
  return listing.slice(listing.indexOf("\n") + 1).trim();
}

/** The commits that wrote the lines which this one edits or deletes, or between which it inserts. */
export async function readBuiltOn(repository: string, commit: string, paths: readonly string[]): Promise<string[]> {
  const earlier = new Set<string>();
  for (const path of paths.slice(0, maxPaths)) {
    const hunks = [...(await readDiff(repository, commit, [path], 0)).matchAll(/^@@ -(\d+)(?:,(\d+))? /gm)];
    // A new file has no earlier lines.
    if (hunks.every(([, start]) => start === "0")) continue;
    const blame = await git(repository, "blame", "--porcelain", "--ignore-revs-file=", `${commit}^`, "--", path).catch(
      () => "",
    );
    const authors = [...blame.matchAll(/^([0-9a-f]{40,64}) \d+ \d+/gm)].map(([, author = ""]) => author);
    for (const [, first, count = "1"] of hunks) {
      const start = Number(first) - 1;
      const before = authors[start];
      for (const author of authors.slice(start, start + Number(count))) earlier.add(author);
      if (count === "0" && before && before === authors[start + 1]) earlier.add(before);
    }
  }
  return [...earlier];
}
