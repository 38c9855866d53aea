import { randomBytes } from "node:crypto";
import type { Duplex } from "node:stream";
import { Fault } from "../../fault.ts";
import type { Engine, ExecConfig } from "./engine.ts";
import { patiently } from "./patience.ts";

interface Outputs {
  stdout(chunk: Buffer): void;
  stderr(chunk: Buffer): void;
}

/**
 * Passes on an attached socket's frames, and resolves when it has closed, cleanly or not. dockerode's `demuxStream`
 * recurses once for each frame, and overflows the stack on a burst of one-byte writes.
 */
export function readFrames(socket: Duplex, outputs: Outputs): Promise<void> {
  let pending: Buffer = Buffer.alloc(0);
  socket.on("data", (chunk: Buffer) => {
    pending = pending.length === 0 ? chunk : Buffer.concat([pending, chunk]);
    while (pending.length >= 8 && pending.length >= 8 + pending.readUInt32BE(4)) {
      const end = 8 + pending.readUInt32BE(4);
      outputs[pending[0] === 1 ? "stdout" : "stderr"](pending.subarray(8, end));
      pending = pending.subarray(end);
    }
  });
  socket.on("error", () => {}).on("end", () => socket.destroy());
  return socket.destroyed ? Promise.resolve() : new Promise((resolve) => socket.on("close", () => resolve()));
}

/** Splits a stream at each `mark`, holding back only what may be the start of one. */
export function splitAt(
  mark: Buffer,
  pass: (chunk: Buffer) => void,
  found: () => void,
): { write(chunk: Buffer): void; flush(): void } {
  let held: Buffer = Buffer.alloc(0);
  const release = (length: number): void => {
    const chunk = held.subarray(0, length);
    held = held.subarray(length);
    if (length > 0) pass(chunk);
  };
  return {
    write(chunk): void {
      held = held.length === 0 ? chunk : Buffer.concat([held, chunk]);
      for (let at = held.indexOf(mark); at >= 0; at = held.indexOf(mark)) {
        release(at);
        held = held.subarray(mark.length);
        found();
      }
      let from = Math.max(0, held.length - mark.length + 1);
      while (!held.subarray(from).equals(mark.subarray(0, held.length - from))) from++;
      release(from);
    },
    flush: () => release(held.length),
  };
}

/** In a launched script, prints its mark: once when it has begun, and again to vouch that its output is whole. */
export const printMark = `printf '\\036%s' "$1"`;

export interface Launched {
  id: string;
  socket: Duplex;
  closed: Promise<void>;
}

/**
 * Runs a script in a container, and resolves once it has begun. The engine reports a command that it could not start
 * as output and an exit status, which only the missing mark tells from a subject's.
 */
export async function launch(
  engine: Engine,
  container: string,
  { script, argument = "", ...config }: { script: string; argument?: string } & Omit<ExecConfig, "Cmd">,
  outputs: Outputs & { finished?(): void },
): Promise<Launched> {
  const token = randomBytes(12).toString("hex");
  const { id, socket } = await engine.exec(container, {
    ...config,
    Cmd: ["/bin/sh", "-c", script, "sh", token, argument],
  });
  let begun = false;
  const early: Buffer[] = [];
  const beginning = new Promise<Launched>((resolve, reject) => {
    const stdout = splitAt(
      Buffer.from(`\x1e${token}`),
      (chunk) => (begun ? outputs.stdout(chunk) : early.push(chunk)),
      () => {
        if (begun) return outputs.finished?.();
        begun = true;
        // The two streams race, so the script's own errors can arrive before its mark.
        for (const chunk of early) outputs.stderr(chunk);
        resolve({ id, socket, closed });
      },
    );
    const stderr = (chunk: Buffer): unknown => (begun ? outputs.stderr(chunk) : early.push(chunk));
    const closed = readFrames(socket, { stdout: stdout.write, stderr }).then(() => {
      stdout.flush();
      if (begun) return;
      const reason = Buffer.concat(early).toString().trim() || "the engine closed the connection";
      reject(new Fault("engine-failed", `Could not start a command in a container: ${reason}`));
    });
  });
  return patiently("start a command in a container", (signal) => {
    signal.addEventListener("abort", () => socket.destroy());
    return beginning;
  });
}

/** Starts a container whose first process talks in lines. Attaching comes first, or its first lines would be lost. */
export async function converse(
  engine: Engine,
  container: string,
  hear: (line: string) => void,
): Promise<{ socket: Duplex; closed: Promise<string> }> {
  const socket = await engine.attach(container);
  let partial = "";
  let errors = "";
  const closed = readFrames(socket, {
    stdout(chunk): void {
      const lines = (partial + chunk.toString("latin1")).split("\n");
      partial = lines.pop()?.slice(-4096) ?? "";
      lines.forEach(hear);
    },
    stderr(chunk): void {
      errors = (errors + chunk).slice(-500);
    },
  }).then(() => errors.trim());
  await engine.start(container).catch((error: unknown) => {
    socket.destroy();
    throw error;
  });
  return { socket, closed };
}
