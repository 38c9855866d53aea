import { dividedAlpha } from "../../stats/exact.ts";
import { assess } from "./assess.ts";
import type { Comparison, Pair, Question } from "./comparison.ts";
import { guarded } from "./guards.ts";
import type { Tally } from "./tally.ts";

/** Answers one question from its pairs. The same arguments always give the same comparison. */
export function compare(question: Question, pairs: readonly Pair[]): Comparison {
  const assessment = assess(question, pairs, {});
  const { counts, evidence } = assessment;
  const { imputed } = counts;
  const details = evidence.details?.();
  const ruling = guarded(question, pairs, assessment);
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
    ...details,
    ...ruling,
    ...(ruling.reason === "underpowered" &&
      details &&
      lacksOnlyClusters(question, pairs, counts) && { reason: "few-clusters" }),
    ...(question.stopped && { stopped: true }),
    ...(imputed.baseline + imputed.arm > 0 && { imputed }),
  };
}

/** Whether these pairs would have settled the question, had they been independent. */
function lacksOnlyClusters(question: Question, pairs: readonly Pair[], counts: Tally): boolean {
  if (counts.sizes.length === counts.pairs) return false;
  const independent = pairs.map(({ cluster: _, ...pair }) => pair);
  return assess(question, independent, {}).ruling.reason !== "underpowered";
}
