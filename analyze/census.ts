import type { Cases, ResultArm } from "./read/run.ts";

/** All of an arm's trials, paired or not. Each is in one of the counts from `passed` to `skipped`. */
export interface Census {
  passed: number;
  failed: number;
  /** Those with a number, where scores are judged as they are. */
  scored?: number;
  errors: number;
  /** The tool itself blames its grader, sandbox or provider, or the run ended first. */
  faults: number;
  /** Skipped, or never submitted. */
  skipped: number;
  /** Of the passed, failed and scored, those that were scored after a limit or a crash cut them short. */
  cut_short: number;
  /** The commonest reasons for the errors, faults and trials cut short. */
  reasons: { reason: string; trials: number; case: string }[];
}

const reasonsShown = 3;
const countOf = {
  pass: "passed",
  fail: "failed",
  scored: "scored",
  limit: "failed",
  error: "errors",
  fault: "faults",
  skipped: "skipped",
  unsubmitted: "skipped",
} as const;

export function census(arm: ResultArm, cases: Cases, wanted: (id: string) => boolean, hasNumbers: boolean): Census {
  const counts = { passed: 0, failed: 0, scored: 0, errors: 0, faults: 0, skipped: 0, cut_short: 0 };
  const reasons = new Map<string, Census["reasons"][number]>();
  for (const [number, id] of cases.ids.entries()) {
    if (!wanted(id)) continue;
    for (let trial = arm.trials[number]; trial; trial = trial.earlier) {
      const count = countOf[trial.mark];
      counts[count]++;
      if (trial.reason === undefined || count === "skipped") continue;
      if (count === "passed" || count === "failed" || count === "scored") counts.cut_short++;
      const seen = reasons.get(trial.reason) ?? { reason: trial.reason, trials: 0, case: id };
      seen.trials++;
      reasons.set(seen.reason, seen);
    }
  }
  return {
    ...counts,
    scored: hasNumbers ? counts.scored : undefined,
    reasons: [...reasons.values()].sort((a, b) => b.trials - a.trials).slice(0, reasonsShown),
  };
}
