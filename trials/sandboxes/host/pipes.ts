import { execFile } from "node:child_process";
import { chmodSync, closeSync, constants, openSync } from "node:fs";
import { type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";
import { promisify } from "node:util";
import { messageOf } from "../../../workspace/errors.ts";
import { Fault } from "../../fault.ts";
import { systemPath } from "./folders.ts";

export interface Pipe {
  /** The end to hand to a child, and then to close. */
  writer: number;
  /** Settles when every writer has gone and all was read, or after `abandon`. */
  drained: Promise<void>;
  abandon(): void;
}

export async function makeFifos(paths: readonly string[]): Promise<void> {
  try {
    await promisify(execFile)("mkfifo", paths, { env: { PATH: systemPath } });
  } catch (error) {
    const message = messageOf(error).trim();
    throw new Fault(/No space|quota/i.test(message) ? "disk-failed" : "sandbox-failed", message);
  }
}

/** Node gives its children sockets, on which `echo > /dev/stderr` fails. These are real pipes, kept for reuse. */
export class Pipes {
  readonly #folder: string;
  readonly #free: string[] = [];
  readonly #buffer = Buffer.allocUnsafe(65_536);
  #made = 0;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async open(read: (chunk: Buffer) => void): Promise<Pipe> {
    const path = await this.#take();
    chmodSync(path, 0o600);
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    let writer: number;
    try {
      writer = openSync(path, constants.O_WRONLY);
    } catch (error) {
      closeSync(fd);
      throw error;
    }
    const callback = (length: number): boolean => {
      read(Buffer.from(this.#buffer.subarray(0, length)));
      return true;
    };
    const options: SocketConstructorOpts & { onread: OnReadOpts } = {
      fd,
      readable: true,
      writable: false,
      onread: { buffer: this.#buffer, callback },
    };
    const reader = new Socket(options);
    const drained = new Promise<void>((resolve) => {
      reader.on("error", () => {});
      reader.on("close", () => {
        // A pipe that something may still write to must never serve another trial.
        if (reader.readableEnded) this.#free.push(path);
        resolve();
      });
    });
    reader.resume();
    return { writer, drained, abandon: () => reader.destroy() };
  }

  async #take(): Promise<string> {
    for (;;) {
      const path = this.#free.pop();
      if (path !== undefined) return path;
      const paths = Array.from({ length: 8 }, () => `${this.#folder}/pipe-${this.#made++}`);
      await makeFifos(paths);
      this.#free.push(...paths);
    }
  }
}
