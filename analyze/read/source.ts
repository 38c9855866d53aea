import { closeSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { jsonLines } from "../../input/lines.ts";
import { parseLooseJson } from "../../input/loose-json.ts";
import { cannotRead, readUtf8 } from "../../input/text.ts";

/** Just under the longest string that Node can hold. */
export const megabytes = 500;

/** Enough to tell what kind of text a file holds. */
const headBytes = 2 ** 18;

export type Rows = () => Iterable<[row: unknown, line: number | undefined]>;

/** A file or folder of results. Each view of it is worked out when first asked for, and the file is read once. */
export class Source {
  readonly path: string;
  /** What a folder holds, sorted. Undefined for a file. */
  readonly names: readonly string[] | undefined;
  readonly isZip: boolean = false;
  #utf8: Buffer | undefined;
  #head: string | undefined;
  #json: unknown;
  #isLines: boolean | undefined;

  constructor(path: string) {
    this.path = path;
    try {
      const stat = statSync(path);
      this.names = stat.isDirectory() ? readdirSync(path).sort() : undefined;
      // A pipe can be read only once, so it is taken for text.
      this.isZip = stat.isFile() && startsWith(path, "PK\x03\x04");
    } catch (error) {
      throw cannotRead(path, error);
    }
  }

  /** The paths in a folder whose names match. */
  paths(pattern: RegExp): string[] {
    return (this.names ?? []).filter((name) => pattern.test(name)).map((name) => join(this.path, name));
  }

  get #bytes(): Buffer {
    this.#utf8 ??= this.names || this.isZip ? Buffer.alloc(0) : readUtf8(this.path, megabytes);
    return this.#utf8;
  }

  /** The start of the text; empty for a folder or a zip file. */
  get head(): string {
    this.#head ??= this.#bytes.toString("utf8", 0, headBytes);
    return this.#head;
  }

  /** The whole text, for a reader that needs nothing else of the source. The bytes are let go, to halve the memory. */
  takeText(): string {
    const text = this.#bytes.toString();
    this.#utf8 = undefined;
    return text;
  }

  get isJson(): boolean {
    return /^\s*(\{|\[\s*[{\]["\d])/.test(this.head);
  }

  /** The file's one JSON value. Undefined if it is no JSON, or JSON Lines. */
  get json(): unknown {
    if (this.isJson && !this.#isJsonLines) this.#json ??= parseLooseJson(this.path, this.takeText());
    return this.#json;
  }

  /** The lines of JSON Lines, or the items of a JSON list. Any other JSON is one row. */
  readonly rows: Rows = () => {
    if (!this.isJson) return [];
    if (this.#isJsonLines) return jsonLines(this.#bytes, (text, line) => parseLooseJson(this.path, text, line));
    return [this.json].flat().map((row) => [row, undefined]);
  };

  get firstRow(): unknown {
    const [[first] = []] = this.rows();
    return first;
  }

  /** Whether a whole object is on the first line, and another follows. */
  get #isJsonLines(): boolean {
    if (this.#isLines !== undefined) return this.#isLines;
    const bytes = this.#bytes;
    const firstEnd = bytes.indexOf(0x0a, Math.max(0, bytes.indexOf("{")));
    const start = bytes.toString("latin1", 0, firstEnd < 0 ? bytes.length : firstEnd + headBytes);
    this.#isLines = /^\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{/.test(start);
    return this.#isLines;
  }
}

function startsWith(file: string, signature: string): boolean {
  const start = Buffer.alloc(signature.length);
  const descriptor = openSync(file, "r");
  readSync(descriptor, start, 0, start.length, 0);
  closeSync(descriptor);
  return start.toString("latin1") === signature;
}
