import type { Scale } from "../protocols/rule.ts";
import type { Pair, Reading } from "../studies/verdicts/comparison.ts";
import type { MatchedCases } from "./matching.ts";
import type { Layout, Mark, ResultArm, ResultTrial } from "./read/run.ts";

type Value = Exclude<Reading, string>;

/** What the scores are, and the most and least favourable that a trial could have had. */
export interface ScoreScale {
  scale: Scale;
  best: Value;
  worst: Value;
}

const readings: Record<Exclude<Mark, "scored">, Reading | null> = {
  pass: { value: 1 },
  fail: { value: 0 },
  error: "crashed",
  limit: "crashed",
  unsubmitted: "crashed",
  fault: null,
  skipped: null,
};

export function readingOf({ mark, value = 0 }: ResultTrial): Reading | null {
  return mark === "scored" ? { value } : readings[mark];
}

/** Scores that are all 0 or 1 are yes or no, unless a range says that they could be more. */
export function scaleOf(arms: readonly ResultArm[], { better, range }: Layout): ScoreScale {
  let [least, most, isGraded] = [Infinity, -Infinity, false];
  for (const { trials } of better && !range ? arms : []) {
    for (const last of trials) {
      for (let trial = last; trial; trial = trial.earlier) {
        if (trial.value === undefined) continue;
        [least, most] = [Math.min(least, trial.value), Math.max(most, trial.value)];
        isGraded ||= trial.value !== 0 && trial.value !== 1;
      }
    }
  }
  const [low = 0, high = 1] = range?.map(Number) ?? (isGraded ? [least, most] : []);
  const [worst, best] = better === "lower" ? [high, low] : [low, high];
  return { scale: range || isGraded ? "numeric" : "binary", best: { value: best }, worst: { value: worst } };
}

export function isPaired({ baseline, arm }: MatchedCases): boolean {
  return baseline !== undefined && arm !== undefined;
}

/** Running out of a limit is the subject's own doing, so it is no error, and is never dropped. */
export function isError(trial: ResultTrial | undefined): boolean {
  return trial?.mark === "error" || trial?.mark === "fault" || trial?.mark === "unsubmitted";
}

export function hasError({ baseline, arm }: MatchedCases): boolean {
  return isError(baseline) || isError(arm);
}

/** How much higher the arm's value is. A trial with no value takes the worst. */
export function differenceOf({ baseline, arm }: Pair, { worst }: ScoreScale): number {
  const numberOf = (reading: Pair["baseline"]): number =>
    (typeof reading === "object" && reading ? reading : worst).value;
  return numberOf(arm) - numberOf(baseline);
}
