import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { messageOf } from "./errors.ts";

/** What git prints, run in a folder. */
export async function git(folder: string, ...args: string[]): Promise<string> {
  return (await gitBytes(folder, ...args)).toString();
}

export async function gitBytes(folder: string, ...args: string[]): Promise<Buffer> {
  // Inside a git hook, GIT_DIR and its kin would point every call at another repository.
  const elsewhere = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)$/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !elsewhere.test(name)));
  // Without optional locks, a check never gets in the way of the user's own git.
  const options = { env: { ...env, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" }, maxBuffer: 2 ** 30, timeout: 120_000 };
  return (await promisify(execFile)("git", ["-C", folder, ...args], { ...options, encoding: "buffer" })).stdout;
}

/** Why a call of git failed, in one line. */
export function gitError(error: unknown): string {
  const text = messageOf(error).trim();
  return /^(?:fatal|error): (.*)/m.exec(text)?.[1] ?? text.split("\n").at(-1) ?? "";
}
