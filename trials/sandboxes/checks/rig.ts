import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../../common/errors.ts";
import type { Command, CommandEnd, Container, ContainerSpec, Placed, Sandbox, SandboxKind } from "../sandbox.ts";

export interface Check {
  name: string;
  /** A plain process makes no such promise. */
  contained?: true;
  /** Throws what is wrong. */
  run(rig: Rig): Promise<void>;
}

interface Result {
  ending: CommandEnd;
  stdout: Buffer;
  stderr: Buffer;
}

export function same(what: string, found: unknown, expected: unknown): void {
  if (isDeepStrictEqual(found, expected)) return;
  const show = (value: unknown): string => String(JSON.stringify(value)).slice(0, 300);
  throw new Error(`${what}: expected ${show(expected)}, but found ${show(found)}.`);
}

export async function exec(container: Container, script: string, more: Partial<Command> = {}): Promise<Result> {
  const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
  const ending = await container.exec({
    script,
    env: {},
    stdin: new Uint8Array(),
    seconds: 90,
    outputBytes: 2 ** 24,
    ...more,
    stdout(chunk: Buffer): void {
      stdout.push(chunk);
      more.stdout?.(chunk);
    },
    stderr: (chunk) => stderr.push(chunk),
  });
  return { ending, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) };
}

/** The lines that a script prints. It must succeed. */
export async function lines(container: Container, script: string, more: Partial<Command> = {}): Promise<string[]> {
  const { ending, stdout, stderr } = await exec(container, script, more);
  same(`The ending of a command that said ${JSON.stringify(String(stderr))}`, ending, { stop: "exit", code: 0 });
  return String(stdout).split("\n").slice(0, -1);
}

/** The files and containers that the checks share, because on some engines a container takes seconds. */
export class Rig {
  readonly kind: SandboxKind;
  /** A host folder that no container is given. */
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), "lab-check-")));
  readonly #sandbox: Sandbox;
  readonly #image: string | undefined;
  #furnished: Promise<Container> | undefined;
  #serving: Promise<Container> | undefined;

  constructor(sandbox: Sandbox, { image }: { image?: string } = {}) {
    this.kind = sandbox.kind;
    this.#sandbox = sandbox;
    this.#image = image;
  }

  /** What is wrong, if anything. */
  run(check: Check): Promise<string | undefined> {
    return check.run(this).then(() => undefined, messageOf);
  }

  hostFile(name: string, content: string | Uint8Array): string {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }

  file(path: string, content: string, executable = false): Placed {
    return { path, source: this.hostFile(`sources/${encodeURIComponent(path)}`, content), executable };
  }

  /** A container with files, a home and mounts. */
  furnished(): Promise<Container> {
    this.#furnished ??= this.#open({
      files: [
        this.file("a folder/it's $here.txt", "spaced\n"),
        this.file("tool.sh", "#!/bin/sh\necho ran\n", true),
        this.file("empty", ""),
        { path: "link", link: "a folder/it's $here.txt" },
      ],
      home: [this.file(".config/settings", "at home\n")],
      mounts: [
        { source: dirname(this.hostFile("mounted/data", "mounted folder\n")), target: "mounts/a folder" },
        { source: this.hostFile("single", "mounted file\n"), target: "mounts/file" },
      ],
    });
    return this.#furnished;
  }

  /** An empty container that may run daemons, with a gateway that answers one HTTP request with its first line. */
  serving(): Promise<Container> {
    const gateway = (connection: Duplex): void => {
      let request = "";
      connection.on("error", () => {});
      connection.on("data", (chunk) => {
        request += chunk;
        if (!request.endsWith("\r\n\r\n")) return;
        const body = `${request.split(" ", 2).join(" ")}\n`;
        connection.end(`HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\nConnection: close\r\n\r\n${body}`);
      });
    };
    this.#serving ??= this.#open({ serves: true, gateway });
    return this.#serving;
  }

  async close(): Promise<void> {
    for (const opening of [this.#furnished, this.#serving]) await (await opening?.catch(() => undefined))?.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  #open(spec: Partial<ContainerSpec>): Promise<Container> {
    const empty = { files: [], home: [], mounts: [], network: false, serves: false };
    return this.#sandbox.open({ ...empty, image: this.#image, ...spec });
  }
}
