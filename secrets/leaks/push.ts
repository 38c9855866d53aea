import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { ApparatusError, InputError, Refusal } from "../../common/errors.ts";
import { gitError, gitSync, startGit } from "../../common/git.ts";
import { shellWord } from "../../common/text.ts";
import { isWithin, type Lab } from "../../lab/lab.ts";
import type { Leak, LeakGuard } from "./guard.ts";

function git(folder: string, args: readonly string[]): string {
  try {
    return gitSync(folder, args, { inHook: true }).toString().replace(/\n$/, "");
  } catch (error) {
    throw new InputError({ code: "git-failed", message: `git says: ${gitError(error)}` });
  }
}

/** Text that a commit adds, from this line on. */
interface Addition {
  commit: string;
  /** Undefined for the commit's message. */
  path: string | undefined;
  line: number;
  lines: string[];
}

/** Split at line feeds alone, as git does. */
async function* linesOf(stream: AsyncIterable<string>): AsyncIterable<string> {
  let rest = "";
  for await (const chunk of stream) {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield* lines;
  }
  yield rest;
}

/** Of a merge, only what none of its parents had. Plumbing is used, as no setting of the user's changes its output. */
async function* additions(top: string, commits: string): AsyncIterable<Addition> {
  const args = ["diff-tree", "--stdin", "--root", "--always", "--cc", "--text", "-U0", "--format=%x00%h%n%B%n%x00"];
  const child = startGit(top, ["-c", "core.quotePath=false", ...args], { input: `${commits}\n`, inHook: true });
  const closed = once(child, "close");
  let open: Addition = { commit: "", path: undefined, line: 1, lines: [] };
  let [part, mark] = ["header", "+"];
  for await (const line of linesOf(child.stdout.setEncoding("utf8"))) {
    const hunk = part !== "message" && /^@(@+) [^+]*\+(\d+)/.exec(line);
    if (line.startsWith("\0")) {
      part = line.length > 1 ? "message" : "header";
      if (part === "header") continue;
      yield open;
      open = { commit: line.slice(1), path: undefined, line: 1, lines: [] };
    } else if (part === "message") open.lines.push(line);
    else if (line.startsWith("diff --")) part = "header";
    else if (part === "header" && line.startsWith("+++ ")) {
      yield open;
      const path = line.replace(/^\+\+\+ "?b\/|["\t]+$/g, "");
      // A file's name can give as much away as its lines.
      open = { commit: open.commit, path, line: 1, lines: line.endsWith(" /dev/null") ? [] : [path] };
    } else if (hunk) {
      yield open;
      [part, mark] = ["hunk", "+".repeat(hunk[1]?.length ?? 1)];
      open = { ...open, line: Number(hunk[2]), lines: [] };
    } else if (part === "hunk" && /^[+ ]+$/.test(line.slice(0, mark.length))) {
      open.lines.push(line.startsWith(mark) ? line.slice(mark.length) : "");
    }
  }
  yield open;
  const [status] = await closed;
  if (status !== 0) throw new ApparatusError({ code: "git-failed", message: "git could not list what is pushed." });
}

/**
 * The leaks in every commit that the remote lacks, since a later commit that removes one does not unsend it.
 * `updates` is what git gives a pre-push hook: a line of local ref, local id, remote ref and remote id for each ref.
 */
export async function pushedLeaks(lab: Lab, guard: LeakGuard, remote: string, updates: string): Promise<Leak[]> {
  const top = git(".", ["rev-parse", "--show-toplevel"]);
  const ids = (column: number): string[] =>
    updates.split("\n").flatMap((line) => /^(?!0+$)[\da-f]{40,}$/.exec(line.split(" ").at(column) ?? "")?.[0] ?? []);
  const [sent, had] = [ids(-3), ids(-1)];
  if (sent.length === 0) return [];
  const leaks = sent
    .filter((id) => git(top, ["cat-file", "-t", id]) === "tag")
    .flatMap((id) => guard.leaks(git(top, ["cat-file", "tag", id]).replace(/^.*?\n\n/s, ""), "tag message"));
  const commits = git(top, [
    "rev-list",
    "--reverse",
    "--ignore-missing",
    ...sent,
    "--not",
    `--remotes=${remote}`,
    ...had,
  ]);
  if (!commits) return leaks;
  for await (const { commit, path, line, lines } of additions(top, commits)) {
    if (lines.length === 0) continue;
    const where = path === undefined ? "commit message" : relative(lab, join(top, path));
    for (const leak of guard.leaks(lines.join("\n").replaceAll("\0", ""), where))
      leaks.push({
        ...leak,
        in: guard.mask(where),
        line: line + leak.line - 1,
        what: `commit ${commit} adds ${leak.what}`,
      });
  }
  return leaks;
}

const heading = "#!/bin/sh\n# The leak guard of lab.\n";

/** `program` starts this lab. Gives the hook's file. */
export function installHook(lab: Lab, program: readonly string[]): string {
  const inRepository = (...args: string[]): string => resolve(lab, git(lab, ["rev-parse", ...args]));
  const file = inRepository("--git-path", "hooks/pre-push");
  // A hook runs at the top of the working tree.
  const call = `--lab ${shellWord(relative(inRepository("--show-toplevel"), lab) || ".")} leaks --push "$1"`;
  const isShared = !isWithin(file, inRepository("--git-common-dir"));
  const old = existsSync(file) ? readFileSync(file, "utf8") : undefined;
  const isOwn = old?.startsWith(heading) && old.endsWith(` ${call}\n`) && old.split("\n").length === 4;
  if (isShared || (old !== undefined && !isOwn)) {
    throw new Refusal({
      code: "hook-exists",
      at: { file },
      message: `${isShared ? "core.hooksPath puts this hook outside .git" : "There is a pre-push hook already"}, so it was left as it is.`,
      hint: `Add this line to it, before anything that reads standard input: lab ${call} || exit`,
    });
  }
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `${heading}exec ${program.map(shellWord).join(" ")} ${call}\n`);
  chmodSync(file, 0o755);
  return file;
}
