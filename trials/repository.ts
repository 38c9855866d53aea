import { mkdir, mkdtemp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { errno, messageOf } from "../common/errors.ts";
import { gitError, gitUnconfigured } from "../common/git.ts";
import { Fault } from "./fault.ts";
import type { Placed } from "./sandboxes/sandbox.ts";

const [name, email] = ["Developer", "developer@example.com"];

const startingFiles = {
  HEAD: "ref: refs/heads/main\n",
  config: `[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n[user]\n\tname = ${name}\n\temail = ${email}\n`,
  // The files are stored as they are. If .gitattributes could convert one, it would look edited.
  "info/attributes": "* -text -filter -ident -working-tree-encoding\n",
};

/**
 * Gives `use` the files of a `.git` folder whose only commit holds exactly `files`, so that the tree is clean in every
 * arm. It is built on the host from these files alone: no other object is in it, and an image needs no git.
 */
export async function withRepository<T>(
  files: readonly Placed[],
  mounts: readonly string[],
  use: (repository: Placed[]) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "lab-git-"));
  try {
    const repository = await buildRepository(folder, files, mounts).catch((error: unknown) => {
      const isMissing = errno(error) === "ENOENT" && messageOf(error).startsWith("spawn");
      const cause = isMissing ? "git is not installed on the machine that runs the trial" : gitError(error);
      throw new Fault("sandbox-failed", `Could not make the workspace a git repository: ${cause}.`);
    });
    return await use(repository);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function buildRepository(folder: string, files: readonly Placed[], mounts: readonly string[]): Promise<Placed[]> {
  const exclude = mounts.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}\n`).join("");
  for (const part of ["objects", "refs", "info"]) await mkdir(join(folder, part));
  for (const [path, text] of Object.entries({ ...startingFiles, "info/exclude": exclude })) {
    await writeFile(join(folder, path), text);
  }
  const quick = ["-c", "fastimport.unpackLimit=0", "-c", "pack.compression=1", "-c", "core.logAllRefUpdates=false"];
  await gitUnconfigured(folder, [...quick, "fast-import", "--quiet", "--done", "--depth=0"], importStream(files));
  await gitUnconfigured(folder, ["read-tree", "HEAD"]);
  const repository: Placed[] = [];
  for (const path of await readdir(folder, { recursive: true })) {
    const source = join(folder, path);
    if ((await stat(source)).isFile()) repository.push({ path: `.git/${path}`, source, executable: false });
  }
  return repository;
}

/** The input of `git fast-import`. Its date is fixed, so the same files always make the same commit. */
async function* importStream(files: readonly Placed[]): AsyncGenerator<string | Buffer> {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}\n`;
  yield `commit refs/heads/main\ncommitter ${name} <${email}> 946684800 +0000\n${data("Initial commit\n")}`;
  for (const file of files) {
    const path = `"${file.path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
    if ("link" in file) yield `M 120000 inline ${path}\n${data(file.link)}`;
    else {
      const content = await readFile(file.source);
      yield `M ${file.executable ? "100755" : "100644"} inline ${path}\ndata ${content.length}\n`;
      yield content;
      yield "\n";
    }
  }
  yield "done\n";
}
