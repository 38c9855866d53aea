import { constants, unlinkSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { ifPossible } from "../../../common/errors.ts";
import { shellWord } from "../../../common/text.ts";
import { Fault } from "../../fault.ts";
import { startDeadline } from "../deadline.ts";
import type { Command, CommandEnd } from "../sandbox.ts";
import { asFault } from "./faults.ts";
import type { Launcher } from "./launcher.ts";
import type { Scratch } from "./scratch.ts";

type Stop = Exclude<CommandEnd["stop"], "exit" | "signal">;

export interface Launch {
  launcher: Launcher;
  script: string;
  env: Readonly<Record<string, string>>;
  /** Shell text that connects the three standard streams. */
  redirections: string;
  stop(why: Stop): void;
}

export interface RunningProcess {
  kill(): void;
  /** Settles once all its processes are gone: with nothing if the sandbox, not the command, came to an end. */
  ended: Promise<CommandEnd | undefined>;
}

/** Linux starts no program with an argument or variable of 128 KiB. */
const longestArgument = 130_000;

/** Starts a command, passes on its output and holds it to its limits. While it runs, `aborts` has a way to stop it. */
export async function supervise(
  scratch: Scratch,
  launch: (launch: Launch) => RunningProcess,
  command: Command,
  aborts: Set<() => void>,
): Promise<{ ended: Promise<CommandEnd> }> {
  let running: RunningProcess | undefined;
  let stopped: Stop | undefined;
  let thrown: { error: unknown } | undefined;
  let room = command.outputBytes;
  let complaint = "";

  const stop = (why: Stop): void => {
    if (!stopped) running?.kill();
    stopped ??= why;
  };
  const abort = (): void => stop("aborted");
  const pass = (stream: "stdout" | "stderr", chunk: Buffer): void => {
    try {
      if (!thrown && chunk.length > 0) command[stream](chunk);
    } catch (error) {
      thrown = { error };
      abort();
    }
  };
  const stdout = (chunk: Buffer): void => {
    pass("stdout", chunk.length > room ? chunk.subarray(0, Math.max(room, 0)) : chunk);
    room -= chunk.length;
    if (room < 0) stop("output-limit");
  };
  const stderr = (chunk: Buffer): void => {
    complaint ||= chunk.toString("utf8", 0, 500);
    pass("stderr", chunk);
  };

  refuseUnfit(command);
  if (command.signal?.aborted) return { ended: Promise.resolve({ stop: "aborted" }) };
  aborts.add(abort);
  command.signal?.addEventListener("abort", abort);
  let launcher: Launcher | undefined;
  const release = async (): Promise<void> => {
    running = undefined;
    aborts.delete(abort);
    command.signal?.removeEventListener("abort", abort);
    if (!launcher) return;
    const { input } = launcher;
    ifPossible(() => unlinkSync(input));
    await scratch.giveBack(launcher);
  };
  try {
    launcher = await scratch.launcher();
    // A copy even of a file: through `/dev/stdin`, a command could rewrite the original and read its path.
    if (command.stdin instanceof Uint8Array) writeFileSync(launcher.input, command.stdin);
    else await copyFile(command.stdin.file, launcher.input, constants.COPYFILE_FICLONE);
    const redirections = `${launcher.connect(stdout, stderr)} <${shellWord(launcher.input)}`;
    if (!stopped) running = launch({ launcher, script: command.script, env: command.env, redirections, stop });
  } catch (error) {
    await release();
    throw asFault(error, "Could not start the command");
  }

  const finish = async (): Promise<CommandEnd> => {
    const cancelLimit = afterPolling(command, () => stop("out-of-time"));
    let ending: CommandEnd | undefined;
    try {
      ending = await running?.ended;
    } finally {
      cancelLimit();
      await release();
    }
    if (thrown) throw thrown.error;
    if (stopped) return { stop: stopped };
    if (ending) return ending;
    throw new Fault("sandbox-failed", complaint.trim() || "The sandbox ended before its command did.");
  };
  return { ended: finish() };
}

/** A timer that first lets the runner hear what happened while it was busy, so its own delay is not the subject's. */
function afterPolling(command: Command, act: () => void): () => void {
  let cancelled = false;
  const settle = (turns: number): void => {
    if (cancelled) return;
    if (turns === 0) act();
    else setImmediate(settle, turns - 1);
  };
  const cancel = startDeadline(command, () => settle(3));
  return () => {
    cancelled = true;
    cancel();
  };
}

function refuseUnfit({ script, env }: Command): void {
  const refuse = (what: string, text: string): void => {
    if (text.includes("\0")) throw new Fault("sandbox-failed", `${what} holds a NUL character.`);
    if (Buffer.byteLength(text) > longestArgument) {
      throw new Fault("sandbox-failed", `${what} is longer than ${longestArgument} bytes. Put the text in a file.`);
    }
  };
  refuse("The command", script);
  for (const [name, value] of Object.entries(env)) {
    if (!/^[A-Za-z_]\w*$/.test(name)) {
      throw new Fault("sandbox-failed", `A shell can't pass on a variable named ${JSON.stringify(name)}.`);
    }
    refuse(`The variable ${name}`, `${name}=${value}`);
  }
}
