import { mkdirSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { ApparatusError } from "../../../common/errors.ts";
import type { Lab } from "../../../lab/lab.ts";
import { type Digest, digestOf } from "../../../lab/storage/digest.ts";
import { replaceFile, Store } from "../../../lab/storage/store.ts";
import { problemOf } from "../../../studies/verify/integrity.ts";
import { stamp } from "../../../trials/regime/witness.ts";
import type { Piece, ToRunner } from "../messages.ts";
import type { Peer } from "../transport/peer.ts";

/** A worker's copies of frozen files, each checked against its hash. They are kept for the next study. */
export class FileCache {
  readonly store: Store;
  readonly #runner: Peer;
  /** Each file's stamp when it was last found whole. */
  readonly #whole = new Map<Digest, string>();

  constructor(lab: Lab, runner: Peer) {
    this.store = new Store(join(lab, ".cache", "files"));
    this.#runner = runner;
  }

  async download(digest: Digest, signal: AbortSignal): Promise<Buffer> {
    const pieces: Buffer[] = [];
    for (let offset = 0, isLast = false; !isLast; ) {
      const piece = (await this.#runner.ask({ kind: "fetch", digest, offset } satisfies ToRunner, signal)) as Piece;
      const bytes = Buffer.from(piece.bytes, "base64");
      pieces.push(bytes);
      offset += bytes.length;
      isLast = piece.isLast;
    }
    const content = Buffer.concat(pieces);
    if (digestOf(content) === digest) return content;
    throw new ApparatusError({ code: "edited", message: `The frozen file ${digest} came with another hash.` });
  }

  /** Fetches those that are missing or damaged. */
  async gather(digests: readonly Digest[], signal: AbortSignal): Promise<void> {
    mkdirSync(this.store.folder, { recursive: true });
    const limit = pLimit(4);
    const fetch = async (digest: Digest): Promise<void> => {
      this.#whole.set(digest, this.#whole.get(digest) ?? "");
      if (!this.#isWhole(digest)) await replaceFile(this.store.path(digest), await this.download(digest, signal));
    };
    await Promise.all(digests.map((digest) => limit(fetch, digest))).finally(limit.clearQueue);
  }

  /** Trials copy the files unchecked, so this is asked with each reading of the regime. */
  areWhole(): boolean {
    return [...this.#whole.keys()].every((digest) => this.#isWhole(digest));
  }

  #isWhole(digest: Digest): boolean {
    const now = stamp(this.store.path(digest));
    if (this.#whole.get(digest) === now) return true;
    const isWhole = problemOf(() => this.store.read(digest, "A frozen file")).length === 0;
    if (isWhole) this.#whole.set(digest, now);
    return isWhole;
  }
}
