import { isUtf8 } from "node:buffer";
import { closeSync, constants, openSync, readFileSync, readSync, statSync } from "node:fs";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { errno, InputError } from "../common/errors.ts";
import { tooLarge } from "./limits.ts";

const unreadable: Record<string, string> = {
  ENOENT: "does not exist",
  ENOTDIR: "does not exist",
  EACCES: "may not be read by this user",
  ELOOP: "is a link that leads to itself",
};

export function cannotRead(file: string, error: unknown): unknown {
  const code = errno(error);
  if (!code) return error;
  if (file.includes("\ufffd")) {
    const message = "This file's name is not UTF-8.";
    return new InputError({ code: "unreadable-file", at: { file }, message, hint: "Rename it." });
  }
  return new InputError({
    code: "unreadable-file",
    at: { file },
    message: `This file ${unreadable[code] ?? `can't be read (${code})`}.`,
    hint: "Check the path. A path in a protocol is relative to the protocol's folder.",
  });
}

function readBytes(file: string, megabytes: number): Buffer {
  const at = { file };
  try {
    const stat = statSync(file);
    if (stat.isDirectory()) {
      throw new InputError({ code: "not-a-file", at, message: "This is a folder.", hint: "Name a file in it." });
    }
    if (stat.size > megabytes * 2 ** 20) {
      const message = `This file has ${Math.ceil(stat.size / 2 ** 20)} MB, and the limit is ${megabytes} MB.`;
      throw new InputError({ code: "too-large", at, message, hint: "Check that it is the right file, or split it." });
    }
    if (stat.isFile()) return readFileSync(file);
    // A shell's own pipes have their writers from the start.
    return readPipe(file, megabytes, stat.isFIFO() && !/^\/(dev\/(stdin$|fd\/)|proc\/self\/fd\/)/.test(file));
  } catch (error) {
    throw cannotRead(file, error);
  }
}

/** How long a named pipe is given to get a writer, which may be started just after lab. */
const writerSeconds = 3;
const sleeper = new Int32Array(new SharedArrayBuffer(4));

/** A pipe has no size to ask for, and may have no end. */
function readPipe(file: string, megabytes: number, isNamed: boolean): Buffer {
  // A blocking open would wait for a writer for ever. Standard input may be a socket, which can't be opened again.
  const descriptor = file === "/dev/stdin" ? 0 : openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    // Memory that is never written to costs nothing.
    const bytes = Buffer.allocUnsafeSlow(megabytes * 2 ** 20 + 1);
    const deadline = performance.now() + writerSeconds * 1000;
    let hadWriter = !isNamed;
    for (let size = 0; size < bytes.length; ) {
      const count = readReady(descriptor, bytes, size);
      if (count === 0 && hadWriter) return bytes.subarray(0, size);
      if (count === 0 && performance.now() > deadline) {
        const message = "This is a named pipe, and nothing is writing to it.";
        const hint = "Start the program that writes to it first, or save its output in a file.";
        throw new InputError({ code: "unreadable-file", at: { file }, message, hint });
      }
      hadWriter ||= count !== 0;
      if (count) size += count;
      else Atomics.wait(sleeper, 0, 0, 1);
    }
    throw tooLarge({ file }, `${megabytes} MB`);
  } finally {
    if (descriptor !== 0) closeSync(descriptor);
  }
}

/** The count of bytes read: zero if there is no writer, and undefined if the writer has nothing more yet. */
function readReady(descriptor: number, bytes: Buffer, offset: number): number | undefined {
  try {
    return readSync(descriptor, bytes, offset, bytes.length - offset, null);
  } catch (error) {
    if (errno(error) === "EAGAIN") return undefined;
    throw error;
  }
}

/** UTF-8, or UTF-16 with a byte-order mark, as UTF-8 with no mark. No other encoding can be told without guessing. */
function transcoded(bytes: Buffer): Buffer {
  const marked = getBOMEncoding(bytes);
  if (marked?.startsWith("utf-16")) return Buffer.from(new TextDecoder(marked).decode(bytes));
  return marked ? bytes.subarray(3) : bytes;
}

function isText(utf8: Buffer): boolean {
  return !utf8.includes(0) && isUtf8(utf8);
}

/** Undefined if the bytes are not text. */
export function decodeText(bytes: Buffer): string | undefined {
  const utf8 = transcoded(bytes);
  return isText(utf8) ? utf8.toString() : undefined;
}

/** The bytes of a user's text file as UTF-8. Refuses what is not text. */
export function readUtf8(file: string, megabytes: number): Buffer {
  const utf8 = transcoded(readBytes(file, megabytes));
  if (isText(utf8)) return utf8;
  const text = utf8.toString();
  throw new InputError({
    code: "not-utf8",
    at: { file, line: lineAt(text, text.search(/[\0\ufffd]/)) },
    message: "This file's encoding is not UTF-8.",
    hint: 'Save it as UTF-8 text; in a spreadsheet, choose "CSV UTF-8".',
  });
}

export function readText(file: string, megabytes: number): string {
  return readUtf8(file, megabytes).toString();
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
