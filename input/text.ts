import { isUtf8 } from "node:buffer";
import { closeSync, openSync, readFileSync, readSync, statSync } from "node:fs";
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
    return stat.isFile() ? readFileSync(file) : readPipe(file, megabytes);
  } catch (error) {
    throw cannotRead(file, error);
  }
}

/** A pipe has no size to ask for, and may have no end. */
function readPipe(file: string, megabytes: number): Buffer {
  const descriptor = openSync(file, "r");
  try {
    // Memory that is never written to costs nothing.
    const bytes = Buffer.allocUnsafeSlow(megabytes * 2 ** 20 + 1);
    for (let size = 0; size < bytes.length; ) {
      const count = readSync(descriptor, bytes, size, bytes.length - size, null);
      if (count === 0) return bytes.subarray(0, size);
      size += count;
    }
    throw tooLarge({ file }, `${megabytes} MB`);
  } finally {
    closeSync(descriptor);
  }
}

/** A user's text file: UTF-8, or UTF-16 with a byte-order mark. No other encoding can be told without guessing. */
export function readText(file: string, megabytes: number): string {
  const bytes = readBytes(file, megabytes);
  const text = new TextDecoder(getBOMEncoding(bytes) ?? "utf-8").decode(bytes);
  const bad = text.includes("\0") || !isWellFormed(bytes) ? text.search(/[\0\ufffd]/) : -1;
  if (bad < 0) return text;
  throw new InputError({
    code: "not-utf8",
    at: { file, line: lineAt(text, bad) },
    message: "This file's encoding is not UTF-8.",
    hint: 'Save it as UTF-8 text; in a spreadsheet, choose "CSV UTF-8".',
  });
}

function isWellFormed(bytes: Buffer): boolean {
  return getBOMEncoding(bytes)?.startsWith("utf-16") || isUtf8(bytes);
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
