import { posix } from "node:path";
import type { Manifest, ManifestEntry } from "./protocol.ts";

function foldersAbove(path: string): string[] {
  const parent = posix.dirname(path);
  return parent === "." ? [] : [parent, ...foldersAbove(parent)];
}

/** Both manifests as one, in the order of their paths. `upper` wins, also where one has a folder and one a file. */
export function overlay(lower: readonly ManifestEntry[], upper: readonly ManifestEntry[]): Manifest {
  const files = new Set(upper.map(({ path }) => path));
  const folders = new Set(upper.flatMap(({ path }) => foldersAbove(path)));
  const shows = ({ path }: ManifestEntry): boolean =>
    !files.has(path) && !folders.has(path) && !foldersAbove(path).some((folder) => files.has(folder));
  return [...lower.filter(shows), ...upper].sort((a, b) => (a.path < b.path ? -1 : 1));
}
