import { mkdirSync } from "node:fs";
import { Socket } from "node:net";
import { shellWord } from "../../../common/text.ts";
import { Fault } from "../../fault.ts";
import { toolFault } from "./faults.ts";
import { systemPath } from "./folders.ts";
import { Pipe } from "./pipe.ts";
import { kill, type Started, start } from "./start.ts";

/** A command's `kill 0` reaches the launcher too, which must live to tell how the command ended. */
const signals = "HUP INT QUIT TERM USR1 USR2 ALRM";
/** Descriptor 3 ends when the runner does, however it dies, and then so does the launcher's whole process group. */
const prologue = `(trap '' ${signals}; read -r _ <&3; kill -s KILL 0) >/dev/null & exec 3<&-; trap : ${signals}`;
const smallestPipe = 4096;

/**
 * A small shell, in a session of its own, that starts one command after another.
 * Forking the runner itself costs more than all the rest of a short trial, and blocks its only thread.
 */
export class Launcher {
  /** Also its session and process group. */
  readonly pid: number;
  readonly folder: string;
  readonly #started: Started;
  #pipes: Pipe[] = [];
  #alive = true;
  #heard = "";
  #listener: (() => void) | undefined;

  private constructor(folder: string, started: Started) {
    this.pid = started.pid;
    this.folder = folder;
    this.#started = started;
    const { child, exited } = started;
    for (const stream of child.stdio) if (stream instanceof Socket) stream.on("error", () => {}).unref();
    child.unref();
    child.stdout?.setEncoding("utf8").on("data", (text: string) => {
      this.#heard += text;
      this.#listener?.();
    });
    void exited.then(() => {
      this.kill();
      // What it said last may not have been read yet.
      setImmediate(() => setImmediate(() => this.#listener?.()));
    });
  }

  static async start(folder: string): Promise<Launcher> {
    mkdirSync(folder);
    const started = await start(["/bin/sh"], { cwd: "/", env: {}, stdio: ["pipe", "pipe", "ignore", "pipe"] });
    const launcher = new Launcher(folder, started);
    try {
      const paths = [`${folder}/stdout`, `${folder}/stderr`];
      started.child.stdin?.write(`${prologue}\n`);
      await launcher.makeFifos([...paths, `${folder}/words`]);
      for (const path of paths) launcher.#pipes.push(new Pipe(path));
      return launcher;
    } catch (error) {
      await launcher.close();
      throw error;
    }
  }

  get alive(): boolean {
    return this.#alive;
  }

  /** Where to put a command's input. */
  get input(): string {
    return `${this.folder}/stdin`;
  }

  async makeFifos(paths: readonly string[]): Promise<void> {
    const { status, said } = await this.run(
      `PATH=${shellWord(systemPath)} mkfifo ${paths.map(shellWord).join(" ")} 2>&1`,
    );
    if (status !== 0) throw toolFault(said);
  }

  /** Gives the redirections that send a command's output to these readers, until `drain`. */
  connect(...readers: [stdout: (chunk: Buffer) => void, stderr: (chunk: Buffer) => void]): string {
    if (!this.#alive) throw new Fault("sandbox-failed", "The shell that starts commands has ended.");
    for (const [index, pipe] of this.#pipes.entries()) pipe.read = readers[index];
    return this.#pipes.map((pipe, index) => `${index + 1}>${shellWord(pipe.path)}`).join(" ");
  }

  /**
   * Shell text that runs `command` with these words on descriptor 4, each ended by a NUL. `printf` is built into the
   * shell, so they are on no command line. If they fit in a pipe, they need no process of their own to write them.
   */
  feed(words: readonly string[], command: string): string {
    const print = `printf '%s\\000' ${words.map(shellWord).join(" ")}`;
    if (Buffer.byteLength(print) > smallestPipe) return `${print} | 4<&0 ${command}`;
    const fifo = shellWord(`${this.folder}/words`);
    return `{ ${print} >&6; exec 6>&-; ${command}; } 6<>${fifo} 4<${fifo}`;
  }

  /** Runs shell text, which is on no command line and in no file. There is no status if the launcher died. */
  run(text: string, hear?: (said: string) => void): Promise<{ status: number | undefined; said: string }> {
    const { child } = this.#started;
    this.#heard = "";
    child.ref();
    child.stdin?.write(`${text}; echo "status $?"\n`);
    return new Promise((resolve) => {
      this.#listener = (): void => {
        const said = this.#heard;
        hear?.(said);
        const status = said.match(/status (\d+)\n/)?.[1];
        if (status === undefined && child.exitCode === null && child.signalCode === null) return;
        this.#listener = undefined;
        if (this.#alive) child.unref();
        resolve({ status: status === undefined ? undefined : Number(status), said });
      };
    });
  }

  /** Passes on the rest of the output. False if the launcher is unfit for another command. */
  drain(): boolean {
    return this.#pipes.map((pipe) => pipe.drain()).every(Boolean) && this.#alive;
  }

  /** Kills the launcher with all that is in its process group. */
  kill(): void {
    if (this.#alive) kill(-this.pid);
    this.#alive = false;
  }

  async close(): Promise<void> {
    const { child, exited } = this.#started;
    child.ref();
    this.kill();
    for (const pipe of this.#pipes.splice(0)) pipe.close();
    await exited;
    for (const stream of child.stdio) stream?.destroy();
  }
}
