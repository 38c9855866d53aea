import { execFileSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { dirname, join, posix, resolve } from "node:path";
import { InputError, messageOf, type Place } from "../../common/errors.ts";
import type { KeyPath } from "../../input/yaml.ts";
import { overlay } from "../manifest.ts";
import type { Manifest, ManifestEntry } from "../protocol.ts";
import type { Freezer } from "./files.ts";

interface WorkspaceSource {
  /** The cell: a folder, `FOLDER@COMMIT`, or a commit of the repository that the cases are in. */
  typed: string;
  cell: Place;
  at: KeyPath;
}

export function freezeWorkspace(
  freezer: Freezer,
  source: WorkspaceSource,
  excluded: (path: string) => boolean,
): Manifest {
  const { typed, cell, at } = source;
  // Beside the cases, or else beside the protocol.
  const folderAt = (path: string): string | undefined =>
    [resolve(dirname(cell.file), path), freezer.draft.resolve(path)].find(
      (folder) => existsSync(folder) && statSync(folder).isDirectory(),
    );
  const folder = folderAt(typed);
  if (folder) return overlay([], freezer.read(folder, ".", excluded, at));

  const [, path, commit = typed] = /^(.+?)@(?!\{)(.+)$/.exec(typed) ?? [];
  let repository = folderAt(path ?? ".");
  let tree: TreeItem[] = [];
  let cause = repository ? "it has no files" : `there is no folder "${path}"`;
  try {
    // Git lists only the working folder's part of a commit.
    if (repository && !path) repository = git(repository, ["rev-parse", "--show-toplevel"]).toString().slice(0, -1);
    if (repository) tree = listTree(repository, commit);
  } catch (error) {
    cause = `git says: ${/^fatal: (.*)/m.exec(messageOf(error))?.[1] ?? messageOf(error)}`;
  }
  if (!repository || tree.length === 0) {
    const message = `The workspace "${typed}" is neither a folder nor a commit that can be used (${cause}).`;
    const hint = "Give a folder relative to this file, or FOLDER@COMMIT for a commit of a git repository.";
    throw new InputError({ code: "missing-workspace", at: cell, message, hint });
  }
  const root = freezer.existing(repository, at);
  const items = tree.filter((item) => !excluded(item.path) && !freezer.skips(join(root, item.path)));
  const refuse = (item: TreeItem, what: string): InputError => {
    const message = `In the workspace "${typed}", "${item.path}" is ${what}, so it can't be frozen.`;
    return new InputError({ code: "unfreezable-file", at: cell, message, hint: `Add \`exclude: [${item.path}]\`.` });
  };
  const submodule = items.find(({ mode }) => mode === "160000");
  if (submodule) throw refuse(submodule, "a submodule");
  const bytes = items.reduce((sum, { size }) => sum + size, 0);
  freezer.makeRoom(bytes, items.length, at);

  // Straight from git's objects: a checkout would apply this machine's filters and line ends.
  const blobs = git(repository, ["cat-file", "--batch="], items.map(({ object }) => `${object}\n`).join(""));
  let offset = 0;
  const entries = items.map((item): ManifestEntry => {
    const content = Buffer.from(blobs.subarray(offset + 1, offset + 1 + item.size));
    offset += item.size + 2;
    const entry: ManifestEntry =
      item.mode === "120000"
        ? { path: item.path, link: content.toString() }
        : { path: item.path, digest: freezer.keep(content), executable: item.mode === "100755" };
    if (
      "link" in entry &&
      (posix.isAbsolute(entry.link) || posix.join(item.path, "..", entry.link).split("/")[0] === "..")
    ) {
      throw refuse(item, `a link that leaves the folder (to ${entry.link})`);
    }
    freezer.origins.set(entry, { source: join(root, item.path), at, swept: true });
    return entry;
  });
  return overlay([], entries);
}

interface TreeItem {
  mode: string;
  object: string;
  size: number;
  path: string;
}

function listTree(repository: string, commit: string): TreeItem[] {
  const listing = git(repository, ["ls-tree", "-r", "-l", "-z", "--end-of-options", `${commit}^{commit}`]).toString();
  return [...listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]+)\0/g)].map(
    ([, mode = "", object = "", size = "", path = ""]) => ({ mode, object, size: Number(size), path }),
  );
}

function git(repository: string, args: string[], input = ""): Buffer {
  // A git hook sets these, and they would outrank the folder.
  const env = { ...process.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined };
  return execFileSync("git", ["-C", repository, ...args], { env, input, maxBuffer: 2 ** 31, stdio: "pipe" });
}
