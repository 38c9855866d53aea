import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { InputError, type Place } from "../../common/errors.ts";
import { gitError, gitSync } from "../../common/git.ts";
import type { KeyPath } from "../../input/yaml.ts";
import { overlay } from "../manifest.ts";
import type { Manifest } from "../protocol.ts";
import { listTree, type TreeItem } from "./commits.ts";
import type { Freezer } from "./files.ts";

interface WorkspaceSource {
  /** The cell: a folder, `FOLDER@COMMIT`, or a commit of the repository that the cases are in. */
  typed: string;
  cell: Place;
  /** The folder of the cases. */
  beside: string;
  at: KeyPath;
}

export function freezeWorkspace(
  freezer: Freezer,
  source: WorkspaceSource,
  excluded: (path: string) => boolean,
): { files: Manifest; isCommit: boolean } {
  const { typed, cell, beside, at } = source;
  // Beside the cases, or else beside the protocol.
  const folderAt = (path: string): string | undefined =>
    [resolve(beside, path), freezer.draft.resolve(path)].find(
      (folder) => existsSync(folder) && statSync(folder).isDirectory(),
    );
  const folder = folderAt(typed);
  if (folder) return { files: overlay([], freezer.read(folder, ".", excluded, at)), isCommit: false };

  // A folder's own name may have an @ too.
  const splits = [...typed.matchAll(/(?<=.)@(?=[^{])/g)].map(({ index }) => [
    typed.slice(0, index),
    typed.slice(index + 1),
  ]);
  const [path, commit = typed] = splits.find(([start = ""]) => folderAt(start)) ?? splits[0] ?? [];
  let repository = folderAt(path ?? ".");
  let tree: TreeItem[] = [];
  let cause = repository ? "it has no files" : `there is no folder "${path}"`;
  try {
    // Git lists only the working folder's part of a commit.
    if (repository && !path) repository = gitSync(repository, ["rev-parse", "--show-toplevel"]).toString().slice(0, -1);
    if (repository) tree = listTree(repository, commit);
  } catch (error) {
    cause = `git says: ${gitError(error)}`;
  }
  if (!repository || tree.length === 0) {
    const message = `The workspace "${typed}" is neither a folder nor a commit that can be used (${cause}).`;
    const hint = "Give a folder relative to this file, or FOLDER@COMMIT for a commit of a git repository.";
    throw new InputError({ code: "missing-workspace", at: cell, message, hint });
  }
  const found = { repository, root: freezer.existing(repository, at), items: tree };
  const entries = freezer.readCommitted(found, ".", excluded, at, (file, what) => {
    const message = `In the workspace "${typed}", "${file}" is ${what}, so it can't be frozen.`;
    return new InputError({ code: "unfreezable-file", at: cell, message, hint: `Add \`exclude: [${file}]\`.` });
  });
  const history = gitSync(repository, ["rev-parse", "--git-common-dir"]).toString().slice(0, -1);
  freezer.histories.add(realpathSync(resolve(found.root, history)));
  return { files: overlay([], entries), isCommit: true };
}
