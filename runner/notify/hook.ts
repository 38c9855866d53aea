import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../common/errors.ts";
import type { Lab } from "../../lab/lab.ts";
import { digestOf, hexOf } from "../../lab/storage/digest.ts";
import { lock, tryLease } from "../../lab/storage/lock.ts";

interface Hook {
  lab: Lab;
  command: string;
  /** Names what is sent, so that it is sent once. */
  key: string;
  /** Users' text reaches the command as these two, and is never part of it. */
  input: string;
  env: Record<string, string>;
}

/** `isDown`: the next thing to send would fail too, and as slowly. */
export type Delivery = { said: string } | { error: string; isDown: boolean };

export const deliverySeconds = 60;

/**
 * Runs a user's command, and gives `log` the result. The command outlives a lab that is killed and leaves a receipt,
 * which the next call takes in place of running it again. While it still runs, there is no result.
 */
export async function runHook(hook: Hook, signal: AbortSignal, log: (delivery: Delivery) => void): Promise<void> {
  const folder = join(hook.lab, ".cache", "hooks", hexOf(digestOf(hook.key)));
  const read = (name: string): string =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8").trim() : "";
  const lastLine = (name: string): string => read(name).split("\n").at(-1) ?? "";
  if (!read("status") && isRunning(join(folder, "stdout"))) return;
  let failure: string | undefined;
  if (read("status") !== "0") failure = await start(hook, folder, signal);
  const status = read("status");
  if (signal.aborted && !status) return;
  const said = lastLine("stderr") || lastLine("stdout");
  const error = status ? `The command exited with status ${status}${said ? `: ${said}` : "."}` : failure;
  log(status === "0" ? { said: lastLine("stdout") } : { error: error ?? "The command was killed.", isDown: !status });
  rmSync(folder, { recursive: true, force: true });
}

/** The command holds the lock on its output. One that hangs for ten times its limit is given up. */
function isRunning(output: string): boolean {
  if (!existsSync(output) || Date.now() - statSync(output).mtimeMs > deliverySeconds * 10_000) return false;
  const release = tryLease(output);
  release?.();
  return !release;
}

/** Resolves when the command ends or `signal` aborts, with what went wrong on the lab's side. */
async function start(
  { lab, command, input, env }: Hook,
  folder: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "stdin"), input);
  const stdin = openSync(join(folder, "stdin"), "r");
  const [stdout, stderr] = [openSync(join(folder, "stdout"), "w"), openSync(join(folder, "stderr"), "w")];
  lock(stdout);
  const child = spawn("/bin/sh", ["-c", '/bin/sh -c "$1"; echo $? >"$2"', "sh", command, join(folder, "status")], {
    cwd: lab,
    env: { ...process.env, ...env },
    stdio: [stdin, stdout, stderr],
    detached: true,
  });
  for (const descriptor of [stdin, stdout, stderr]) closeSync(descriptor);
  let failure: string | undefined;
  const timer = setTimeout(() => {
    failure = `The command was stopped after ${deliverySeconds} s.`;
    if (child.pid) process.kill(-child.pid, "SIGKILL");
  }, deliverySeconds * 1000);
  await once(child, "exit", { signal }).catch((error: unknown) => {
    failure = messageOf(error);
  });
  clearTimeout(timer);
  child.unref();
  return failure;
}

/** Whether to try again after failures at these times: at once for a start, and then every ten minutes. */
export function isRetryDue(failures: readonly string[], now: Date): boolean {
  return failures.length < 3 || Math.abs(now.getTime() - Date.parse(failures.at(-1) ?? "")) >= 600_000;
}
