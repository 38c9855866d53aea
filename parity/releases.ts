import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { InputError } from "../common/errors.ts";
import type { Lab } from "../lab/lab.ts";
import { type Fixture, fixtureIn } from "./fixture.ts";

export function parityFolder(lab: Lab): string {
  return join(lab, "parity");
}

function jsonFiles(folder: string, recursive: boolean): string[] {
  const names = existsSync(folder) ? readdirSync(folder, { recursive, encoding: "utf8" }) : [];
  return names
    .filter((name) => name.endsWith(".json"))
    .sort()
    .map((name) => join(folder, name));
}

function newest(fixtures: readonly Fixture[]): Fixture | undefined {
  return fixtures.toSorted((a, b) => Date.parse(a.captured) - Date.parse(b.captured)).at(-1);
}

/** One folder holds the releases of one system. */
export function latestRelease(folder: string): Fixture | undefined {
  return newest(jsonFiles(folder, false).flatMap((file) => fixtureIn(file) ?? []));
}

/** The newest release beside a study's own, if it was captured later. */
export function supersededBy(lab: Lab, parity: Pick<Fixture, "release" | "captured">): string | undefined {
  const found = jsonFiles(parityFolder(lab), true).flatMap((file) => {
    try {
      const fixture = fixtureIn(file);
      return fixture ? [{ folder: dirname(file), fixture }] : [];
    } catch (error) {
      // A damaged file that no study froze must not keep anyone from their findings.
      if (error instanceof InputError) return [];
      throw error;
    }
  });
  const own = found.find(({ fixture }) => fixture.release === parity.release && fixture.captured === parity.captured);
  const beside = found.filter(({ folder }) => folder === (own?.folder ?? parityFolder(lab)));
  const latest = newest(beside.map(({ fixture }) => fixture));
  return latest && latest.captured > parity.captured ? latest.release : undefined;
}
