import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Lab } from "../lab.ts";
import { tryLease } from "./lock.ts";

/** Does work that must not run twice at once. Undefined if another process is at it. */
export async function alone<T>(lab: Lab, name: string, work: () => Promise<T>): Promise<T | undefined> {
  mkdirSync(join(lab, ".cache"), { recursive: true });
  const release = tryLease(join(lab, ".cache", `${name}.lease`));
  return release && work().finally(release);
}
