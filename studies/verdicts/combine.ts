import { type Comparison, type Verdict, verdicts } from "./comparison.ts";

function weakestFirst(some: readonly Verdict[]): Verdict[] {
  return verdicts.filter((verdict) => some.includes(verdict));
}

/** Whether the rule that gave this verdict was met. */
export function holds(verdict: string | null): verdict is "helps" | "no-harm" | "meets" {
  return verdict === "helps" || verdict === "no-harm" || verdict === "meets";
}

/** The strongest verdict; `inconclusive` if there is none. */
export function best(some: readonly Verdict[]): Verdict {
  return weakestFirst(some).at(-1) ?? "inconclusive";
}

/** An arm's verdict in a stage: the strongest if all its rules hold, else the weakest. */
export function armVerdict(comparisons: readonly Pick<Comparison, "verdict">[]): Verdict {
  const some = comparisons.map(({ verdict }) => verdict);
  const [weakest = "inconclusive"] = weakestFirst(some);
  return holds(weakest) ? best(some) : weakest;
}
