import { readFileSync } from "node:fs";
import { ifPossible } from "../../common/errors.ts";

/** How many files this process may have open, where the system says. Node has already raised it as far as it may. */
export function readOpenFilesLimit(): number {
  const limits = ifPossible(() => readFileSync("/proc/self/limits", "utf8"));
  return Number(limits?.match(/^Max open files\s+(\d+)/m)?.[1] ?? Number.POSITIVE_INFINITY);
}
