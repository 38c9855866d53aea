import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { InputError } from "../../common/errors.ts";
import { type Row, readRows } from "../../input/rows.ts";
import type { KeyPath } from "../../input/yaml.ts";
import { type Digest, digestOf } from "../../lab/storage/digest.ts";
import { readBlobs, readTree, splitRef } from "./commits.ts";
import type { Freezer } from "./files.ts";

/** One file that is read into the protocol itself, such as the cases or a prompt. */
export interface Source<T> {
  value: T;
  /** What a message calls it. */
  name: string;
  /** Paths in the file are relative to this. */
  folder: string;
  /** Its real path in the working tree. */
  path: string;
  digest: Digest;
}

/** Reads a file from disk, or from git if it is written `PATH@REF`. */
export function readSource<T>(freezer: Freezer, typed: string, at: KeyPath, read: (file: string) => T): Source<T> {
  const { draft } = freezer;
  const refuse = (what: string, hint: string): never => {
    throw draft.error(at, "not-a-file", `"${typed}" is ${what}.`, hint);
  };
  const tree = readTree(draft, typed, at);
  if (!tree) {
    const [path, name] = [freezer.existing(typed, at), draft.resolve(typed)];
    const stat = statSync(path);
    if (!stat.isFile() && !stat.isDirectory()) {
      const hint = "Save its text in a file, and name that: a draft is read again at each check and registration.";
      refuse(stat.isFIFO() ? "a named pipe" : "a device or a socket", hint);
    }
    return { value: read(name), name, folder: dirname(name), path, digest: digestOf(readFileSync(path)) };
  }

  const [item] = tree.items;
  if (item?.path !== ".") return refuse("a folder", "Name a file in it.");
  freezer.makeRoom(item.size, 1, at);
  const [content = Buffer.alloc(0)] = readBlobs(tree.repository, [item]);
  const name = `${tree.root}@${splitRef(draft, typed)?.ref}`;
  // The readers take a path, and tell a format by its ending.
  const scratch = mkdtempSync(join(tmpdir(), "lab-source-"));
  try {
    const copy = join(scratch, basename(tree.root));
    writeFileSync(copy, content);
    return { value: read(copy), name, folder: dirname(tree.root), path: tree.root, digest: digestOf(content) };
  } catch (error) {
    if (error instanceof InputError && error.problem.at) error.problem.at.file = name;
    throw error;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Reads rows that hold answers, and so marks their file as one that no subject may see. */
export function readAnswers(
  freezer: Freezer,
  typed: string,
  at: KeyPath,
  wanted: readonly string[],
  maxRows?: number,
): Source<Row[]> {
  const source = readSource(freezer, typed, at, (file) => readRows(file, wanted, maxRows));
  for (const row of source.value) row.at.file = source.name;
  freezer.answerFiles.add(source.path);
  freezer.answerDigests.add(source.digest);
  return source;
}
