import { createHash } from "node:crypto";

export type Digest = `sha256:${string}`;

export type ReadContent = (digest: Digest) => Buffer;

export function digestOf(content: string | Uint8Array): Digest {
  return `sha256:${createHash("sha256").update(content).digest("hex")}`;
}

export function hexOf(digest: Digest): string {
  return digest.slice("sha256:".length);
}
