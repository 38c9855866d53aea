import { chmodSync, closeSync, constants, openSync, readSync } from "node:fs";
import { type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";
import { ifPossible } from "../../../common/errors.ts";

const buffer = Buffer.allocUnsafe(65_536);
/** Enough reads to empty the largest pipe. */
const drainReads = 32;

/** Reads a named pipe, for one command after another. Node's own pipes are sockets, where `> /dev/stderr` fails. */
export class Pipe {
  readonly path: string;
  read: ((chunk: Buffer) => void) | undefined;
  readonly #fd: number;
  readonly #reader: Socket;
  /** Held open so that the pipe does not end between commands. */
  #writer: number | undefined;

  constructor(path: string) {
    this.path = path;
    this.#fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    this.#writer = openSync(path, constants.O_WRONLY);
    const options: SocketConstructorOpts & { onread: OnReadOpts } = {
      fd: this.#fd,
      readable: true,
      writable: false,
      onread: { buffer, callback: (length) => this.#pass(length) },
    };
    this.#reader = new Socket(options).on("error", () => {});
    this.#reader.resume().unref();
  }

  /** Passes on what an ended command left. False if something may still write here, so that no other may use it yet. */
  drain(): boolean {
    this.#release();
    let length: number | undefined;
    for (let reads = 0; reads < drainReads && !this.#reader.destroyed; reads++) {
      length = ifPossible(() => readSync(this.#fd, buffer));
      if (!length) break;
      this.#pass(length);
    }
    this.read = undefined;
    this.#writer = ifPossible(() => {
      chmodSync(this.path, 0o600);
      return openSync(this.path, constants.O_WRONLY | constants.O_NONBLOCK);
    });
    return length === 0 && this.#writer !== undefined;
  }

  close(): void {
    this.#release();
    this.#reader.destroy();
  }

  #pass(length: number): true {
    if (this.read) this.read(Buffer.from(buffer.subarray(0, length)));
    // Only a process that got away from its command writes between commands.
    else this.#reader.destroy();
    return true;
  }

  #release(): void {
    if (this.#writer !== undefined) closeSync(this.#writer);
    this.#writer = undefined;
  }
}
