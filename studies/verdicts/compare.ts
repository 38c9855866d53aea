import { dividedAlpha } from "../../stats/exact.ts";
import { binaryEvidence } from "./binary.ts";
import { holds } from "./combine.ts";
import type { Comparison, Pair, Question } from "./comparison.ts";
import type { Evidence } from "./evidence.ts";
import { numericEvidence } from "./numeric.ts";
import { inconclusive, type Ruling, ruleOn } from "./ruling.ts";
import { type Supposing, type Tally, tally } from "./tally.ts";

interface Assessment {
  counts: Tally;
  evidence: Evidence;
  ruling: Ruling;
}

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

function assess(question: Question, pairs: readonly Pair[], supposing: Supposing): Assessment {
  // A stop picks a low moment to look, so its bounds must be wider to cover as often.
  const alpha = dividedAlpha(question.alpha, question.arms) / (question.stopped ? 4 : 1);
  const counts = tally(question, pairs, supposing);
  const evidence = (question.scale === "binary" ? binaryEvidence : numericEvidence)(question, counts, alpha);
  return { counts, evidence, ruling: ruleOn(question, evidence, alpha) };
}

function guarded(question: Question, pairs: readonly Pair[], assessment: Assessment): Ruling {
  let ruling = crashGuarded(question, pairs, assessment, {});
  if (hangsOnImputed(question, assessment.counts, ruling)) ruling = inconclusive("arm-crashed");
  else if (hangsOnVoids(question, pairs, assessment.counts, ruling)) ruling = inconclusive("void-pairs");
  // A change that never arrived does no harm either, so only a difference can stand.
  if (question.inactive && ruling.verdict !== "helps" && ruling.verdict !== "harms") return inconclusive("inactive");
  return ruling;
}

/** A broken baseline makes anything look good. */
function crashGuarded(
  question: Question,
  pairs: readonly Pair[],
  assessment: Assessment,
  supposing: Supposing,
): Ruling {
  const { counts, ruling } = assessment;
  if (counts.imputed.baseline === 0 || question.rule.rule === "threshold") return ruling;
  if (holds(ruling.verdict)) {
    const { verdict } = assess(question, pairs, { ...supposing, baselineSucceeded: true }).ruling;
    const neverRan = counts.imputed.baseline === counts.pairs;
    return holds(verdict) && !neverRan ? ruling : inconclusive("baseline-crashed");
  }
  const onlyArmRan = counts.imputed.baseline === counts.pairs && counts.imputed.arm < counts.pairs;
  return ruling.verdict === "inconclusive" && onlyArmRan ? inconclusive("baseline-crashed") : ruling;
}

/** The worst number seen may be a good one, so it can't vouch for an arm that often gave none. */
function hangsOnImputed({ scale, rule }: Question, { imputed, pairs }: Tally, { verdict }: Ruling): boolean {
  if (scale === "binary" || (verdict !== "no-harm" && verdict !== "meets")) return false;
  return (imputed.arm - (rule.rule === "threshold" ? 0 : imputed.baseline)) * 20 > pairs;
}

function hangsOnVoids(question: Question, pairs: readonly Pair[], counts: Tally, { verdict, reason }: Ruling): boolean {
  if (counts.void === 0) return false;
  if (counts.pairs === 0) return true;
  // These reasons say more about what to fix.
  if (reason === "floor" || reason === "ceiling" || reason === "baseline-crashed") return false;
  return (["lost", "gained"] as const).some(
    (voids) => crashGuarded(question, pairs, assess(question, pairs, { voids }), { voids }).verdict !== verdict,
  );
}
