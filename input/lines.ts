import { closeSync, constants, openSync, readSync } from "node:fs";

const chunkBytes = 2 ** 20;
export const maxLineMegabytes = 32;

export interface Line {
  /** Undefined if it is too long to hold. */
  text: string | undefined;
  /** The offset after its line end. Undefined if it has none yet. */
  end: number | undefined;
}

/** Splits UTF-8 text at each line feed. `from` is the offset of the first chunk, and a chunk's buffer may be reused. */
function* splitLines(chunks: Iterable<Buffer>, from: number, maxBytes: number): Generator<Line> {
  let position = from;
  let begun: Buffer[] = [];
  let begunBytes = 0;
  const finish = (rest: Buffer): string | undefined => {
    const text = begunBytes > maxBytes ? undefined : Buffer.concat([...begun, rest]).toString();
    begun = [];
    begunBytes = 0;
    return text;
  };
  for (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(0x0a); end >= 0; end = chunk.indexOf(0x0a, start)) {
      const text = begunBytes > 0 ? finish(chunk.subarray(0, end)) : chunk.toString("utf8", start, end);
      start = end + 1;
      yield { text, end: position + start };
    }
    begunBytes += chunk.length - start;
    if (begunBytes <= maxBytes && start < chunk.length) begun.push(Buffer.from(chunk.subarray(start)));
    position += chunk.length;
  }
  if (begunBytes > 0) yield { text: finish(Buffer.alloc(0)), end: undefined };
}

/** A new buffer for each of many small files would keep the collector busy. */
const spare: Buffer[] = [];

function* readChunks(file: string, from: number): Generator<Buffer> {
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const buffer = spare.pop() ?? Buffer.allocUnsafeSlow(chunkBytes);
  try {
    for (let position = from; ; ) {
      const count = readSync(descriptor, buffer, 0, chunkBytes, position);
      if (count === 0) return;
      position += count;
      yield buffer.subarray(0, count);
    }
  } finally {
    spare.push(buffer);
    closeSync(descriptor);
  }
}

/** Streams the lines of a file that may still be growing, from an offset on. A link in its place is not followed. */
export function readLines(file: string, from: number): Generator<Line> {
  return splitLines(readChunks(file, from), from, maxLineMegabytes * 2 ** 20);
}

/** The values of a whole file of JSON Lines, with their line numbers. Each is parsed only when it is asked for. */
export function* jsonLines<T>(utf8: Buffer, parse: (text: string, line: number) => T): Generator<[T, number]> {
  let line = 0;
  for (const { text = "" } of splitLines([utf8], 0, Infinity)) {
    // A carriage return alone ends a line too.
    for (let start = 0; start === 0 || start < text.length; ) {
      const found = text.indexOf("\r", start);
      const source = found < 0 ? text.slice(start) : text.slice(start, found);
      start = found < 0 ? Infinity : found + 1;
      line++;
      if (source.trim() !== "") yield [parse(source, line), line];
    }
  }
}
