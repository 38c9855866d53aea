import { closeSync, constants, openSync, unlinkSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { Fault } from "../../fault.ts";
import type { Command, Ending } from "../sandbox.ts";
import { asFault, ifPossible } from "./faults.ts";
import type { Pipe } from "./pipes.ts";
import type { Scratch } from "./scratch.ts";

export type Stop = Exclude<Ending["stop"], "exit" | "signal">;

export interface Launch {
  script: string;
  env: Readonly<Record<string, string>>;
  stdio: readonly [number, number, number];
  stop(why: Stop): void;
}

export interface Running {
  kill(): void;
  /** Settles once all its processes are gone: with nothing if the sandbox, not the command, came to an end. */
  ended: Promise<Ending | undefined>;
}

/** `setTimeout` fires at once past this. */
const longestTimer = 2 ** 31 - 1;
/** How long to wait for a process that got away with the output open. */
const drainMilliseconds = 1000;

/** Starts a command, passes on its output and holds it to its limits. `closing` aborts it too. */
export async function supervise(
  scratch: Scratch,
  launch: (launch: Launch) => Promise<Running>,
  command: Command,
  closing: Set<() => void>,
): Promise<{ ended: Promise<Ending> }> {
  let running: Running | undefined;
  let stopped: Stop | undefined;
  let thrown: { error: unknown } | undefined;
  let room = command.outputBytes;
  let complaint = "";

  const stop = (why: Stop): void => {
    stopped ??= why;
    running?.kill();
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

  if (command.signal?.aborted) return { ended: Promise.resolve({ stop: "aborted" }) };
  closing.add(abort);
  const pipes: Pipe[] = [];
  const handed: number[] = [];
  const output = async (read: (chunk: Buffer) => void): Promise<number> => {
    const pipe = await scratch.pipes.open(read);
    pipes.push(pipe);
    handed.push(pipe.writer);
    return pipe.writer;
  };
  try {
    refuseUnfit(command);
    const input = await openInput(scratch.name(), command.stdin);
    handed.push(input);
    const stdio = [input, await output(stdout), await output(stderr)] as const;
    running = await launch({ script: command.script, env: command.env, stdio, stop });
  } catch (error) {
    closing.delete(abort);
    throw asFault(error, "Could not start the command");
  } finally {
    for (const fd of handed) closeSync(fd);
  }
  if (stopped || command.signal?.aborted) abort();
  command.signal?.addEventListener("abort", abort);

  const finish = async ({ ended }: Running): Promise<Ending> => {
    const cancelLimit = afterPolling(command.seconds * 1000, () => stop("out-of-time"));
    const ending = await ended.finally(() => {
      running = undefined;
      cancelLimit();
      closing.delete(abort);
      command.signal?.removeEventListener("abort", abort);
    });
    const cancelDrain = afterPolling(drainMilliseconds, () => {
      for (const pipe of pipes) pipe.abandon();
    });
    await Promise.all(pipes.map((pipe) => pipe.drained));
    cancelDrain();
    if (thrown) throw thrown.error;
    if (stopped) return { stop: stopped };
    if (ending) return ending;
    throw new Fault("sandbox-failed", complaint.trim() || "The sandbox ended before its command did.");
  };
  return { ended: finish(running) };
}

/** A timer that first lets the runner hear what happened while it was busy, so its own delay is not the subject's. */
function afterPolling(milliseconds: number, act: () => void): () => void {
  let cancelled = false;
  const settle = (turns: number): void => {
    if (cancelled) return;
    if (turns === 0) act();
    else setImmediate(settle, turns - 1);
  };
  const timer = milliseconds > longestTimer ? undefined : setTimeout(settle, milliseconds, 3);
  return () => {
    cancelled = true;
    clearTimeout(timer);
  };
}

/** A nameless copy: through `/dev/stdin`, a command could rewrite the original and read its path. */
async function openInput(path: string, stdin: Command["stdin"]): Promise<number> {
  try {
    if (stdin instanceof Uint8Array) writeFileSync(path, stdin);
    else await copyFile(stdin.file, path, constants.COPYFILE_FICLONE);
    return openSync(path, "r");
  } finally {
    ifPossible(() => unlinkSync(path));
  }
}

function refuseUnfit({ script, env }: Command): void {
  if (script.includes("\0")) throw new Fault("sandbox-failed", "A command can't hold a NUL character.");
  for (const [name, value] of Object.entries(env)) {
    if (name === "" || name.includes("=") || `${name}${value}`.includes("\0")) {
      throw new Fault("sandbox-failed", `The variable ${JSON.stringify(name)} has an unfit name or a NUL character.`);
    }
  }
}
