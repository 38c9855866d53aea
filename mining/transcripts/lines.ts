import { closeSync, constants, openSync, readSync } from "node:fs";

const chunkBytes = 2 ** 20;
export const maxLineMegabytes = 32;

/** A new buffer for each of many small files would keep the collector busy. */
const spare: Buffer[] = [];

export interface Line {
  /** Undefined if it is too long to hold. */
  text: string | undefined;
  /** The offset after its line end. Undefined if it has none yet. */
  end: number | undefined;
}

/** A file's lines from an offset on. A link that has taken the file's place is not followed. */
export function* linesOf(file: string, from: number): Generator<Line> {
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const buffer = spare.pop() ?? Buffer.allocUnsafeSlow(chunkBytes);
  try {
    let begun: Buffer[] = [];
    let begunBytes = 0;
    const isTooLong = (): boolean => begunBytes > maxLineMegabytes * 2 ** 20;
    const finish = (rest: Buffer): string | undefined => {
      const text = isTooLong() ? undefined : Buffer.concat([...begun, rest]).toString();
      begun = [];
      begunBytes = 0;
      return text;
    };
    for (let position = from; ; ) {
      const chunk = buffer.subarray(0, readSync(descriptor, buffer, 0, chunkBytes, position));
      if (chunk.length === 0) break;
      let start = 0;
      for (let end = chunk.indexOf(0x0a); end >= 0; end = chunk.indexOf(0x0a, start)) {
        const text = begunBytes > 0 ? finish(chunk.subarray(0, end)) : chunk.toString("utf8", start, end);
        start = end + 1;
        yield { text, end: position + start };
      }
      begunBytes += chunk.length - start;
      if (!isTooLong() && start < chunk.length) begun.push(Buffer.from(chunk.subarray(start)));
      position += chunk.length;
    }
    if (begunBytes > 0) yield { text: finish(Buffer.alloc(0)), end: undefined };
  } finally {
    spare.push(buffer);
    closeSync(descriptor);
  }
}
