import { dividedAlpha } from "../../stats/exact.ts";
import { assess } from "./assess.ts";
import type { Comparison, Pair, Question } from "./comparison.ts";
import { guarded } from "./guards.ts";

/** Answers one question from its pairs. The same arguments always give the same comparison. */
export function compare(question: Question, pairs: readonly Pair[]): Comparison {
  const assessment = assess(question, pairs, {});
  const { counts, evidence } = assessment;
  const { imputed } = counts;
  const bound = (value: number): number | null => (Number.isFinite(value) ? value : null);
  return {
    arm: question.arm,
    against: question.against,
    outcome: question.outcome,
    rule: question.rule,
    better: question.better,
    scale: question.scale,
    alpha: dividedAlpha(question.alpha, question.arms),
    pairs: counts.pairs,
    gained: counts.gained,
    lost: counts.lost,
    void: counts.void,
    ...(counts.clustered && { clusters: counts.sizes.length }),
    means: evidence.means,
    effect: evidence.effect,
    p: question.stopped ? null : evidence.p,
    lower: bound(evidence.lower),
    upper: bound(evidence.upper),
    ...guarded(question, pairs, assessment),
    ...(question.stopped && { stopped: true }),
    ...(imputed.baseline + imputed.arm > 0 && { imputed }),
  };
}
