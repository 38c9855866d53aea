import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readdirSync, readFileSync } from "node:fs";
import { ifPossible } from "../../../common/errors.ts";
import { readOpenFilesLimit } from "../open-files.ts";

type Descriptor = number | "pipe" | "ipc" | "ignore";

export interface Started {
  child: ChildProcess;
  /** Also its session and process group. */
  pid: number;
  exited: Promise<unknown>;
}

const closeOnExec = 0o2000000;
let inherited: { descriptors: number[]; blank: number } | undefined;

/** On Linux, Node passes on the high descriptors that it was started with, and can't be told to close them. */
function inheritedDescriptors(): number[] {
  const found = (ifPossible(() => readdirSync("/proc/self/fdinfo")) ?? []).map(Number).filter((fd) => {
    const flags = ifPossible(() => readFileSync(`/proc/self/fdinfo/${fd}`, "latin1"))?.match(/^flags:\s*(\d+)/m)?.[1];
    return fd > 2 && flags !== undefined && (Number.parseInt(flags, 8) & closeOnExec) === 0;
  });
  // One that was opened before `ulimit -n` was lowered can't be replaced in a child.
  const limit = readOpenFilesLimit();
  for (const fd of found) if (fd >= limit) closeSync(fd);
  return found.filter((fd) => fd < limit);
}

/** Starts a program in a session of its own, with these variables and descriptors and none of the runner's. */
export async function start(
  [program, ...args]: readonly [string, ...string[]],
  options: { cwd: string; env: Record<string, string>; stdio: readonly Descriptor[] },
): Promise<Started> {
  inherited ??= { descriptors: inheritedDescriptors(), blank: openSync("/dev/null", "r") };
  const stdio = [...options.stdio];
  for (const fd of inherited.descriptors) {
    while (stdio.length <= fd) stdio.push("ignore");
    if (stdio[fd] === "ignore") stdio[fd] = inherited.blank;
  }
  const child = spawn(program, args, { ...options, stdio, detached: true });
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  return { child, pid: child.pid, exited: new Promise((resolve) => child.on("exit", resolve)) };
}

/** Kills a process, or a group if negative, that may have ended already. */
export function kill(pid: number): boolean {
  return ifPossible(() => process.kill(pid, "SIGKILL")) ?? false;
}
