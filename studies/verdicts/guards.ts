import { termsOf } from "../../protocols/rule.ts";
import { mcnemarP } from "../../stats/binomial.ts";
import { inconclusive, type Ruling } from "../../stats/rules/ruling.ts";
import { type Assessment, assess } from "./assess.ts";
import { holds } from "./combine.ts";
import type { Pair, Question, Reading, Reason } from "./comparison.ts";
import { methodOf } from "./methods.ts";
import { isValue, type Supposing, type Tally } from "./tally.ts";

/** The assessment's ruling, or `inconclusive` where it hangs on crashes, void pairs or a change that never arrived. */
export function guarded(question: Question, pairs: readonly Pair[], assessment: Assessment): Ruling<Reason> {
  let ruling = crashGuarded(question, pairs, assessment, {});
  const { counts } = assessment;
  if (hangsOnImputed(question, counts, ruling) || hangsOnMildCrashes(question, pairs, counts, ruling))
    ruling = inconclusive("arm-crashed");
  else if (hangsOnVoids(question, pairs, counts, ruling)) ruling = inconclusive("void-pairs");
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
): Ruling<Reason> {
  const { counts, ruling } = assessment;
  if (counts.imputed.baseline === 0 || !termsOf(question.rule).compares) return ruling;
  if (holds(ruling.verdict)) {
    const { verdict } = assess(question, pairs, { ...supposing, baselineSucceeded: true }).ruling;
    const neverRan = counts.imputed.baseline === counts.pairs;
    const stands = holds(verdict) || gainSurvives(question, pairs, counts, supposing);
    return stands && !neverRan ? ruling : inconclusive("baseline-crashed");
  }
  const onlyArmRan = counts.imputed.baseline === counts.pairs && counts.imputed.arm < counts.pairs;
  return ruling.verdict === "inconclusive" && onlyArmRan ? inconclusive("baseline-crashed") : ruling;
}

/**
 * Crashes that fall on both arms alike shrink no real gain, and to count the baseline's alone would stop one honest
 * study in eight. So unless it has more than chance explains, they must leave some gain shown, of whatever size.
 */
function gainSurvives(question: Question, pairs: readonly Pair[], { imputed }: Tally, supposing: Supposing): boolean {
  const { rule, scale } = question;
  if (!methodOf(question).matchesCrashes || !("min_effect" in rule) || scale !== "binary") return false;
  if (mcnemarP(imputed.baseline, imputed.arm) < 0.05) return false;
  const anyGain = { ...question, rule: { ...rule, min_effect: "0" } };
  return holds(assess(anyGain, pairs, { ...supposing, baselineSucceeded: true }).ruling.verdict);
}

/** The worst number seen may be a good one, so it can't vouch for an arm that often gave none. */
function hangsOnImputed({ scale, rule }: Question, { imputed, pairs }: Tally, { verdict }: Ruling<Reason>): boolean {
  if (scale === "binary" || !holds(verdict) || termsOf(rule).claimsGain) return false;
  return (imputed.arm - (termsOf(rule).compares ? imputed.baseline : 0)) * 20 > pairs;
}

/** Where the range is known, so is the worst that a crash could count as, and a pass must survive that. */
function hangsOnMildCrashes(
  question: Question,
  pairs: readonly Pair[],
  counts: Tally,
  { verdict }: Ruling<Reason>,
): boolean {
  const { range } = question;
  if (!range || !methodOf(question).triesWorstCrashes || counts.imputed.arm === 0 || !holds(verdict)) return false;
  const worst = { value: Number(range[counts.direction === 1 ? 0 : 1]) };
  const filled = (side: Reading | null): Reading | null => (side === null || isValue(side) ? side : worst);
  const supposed = pairs.map((pair) => ({
    ...pair,
    arm: filled(pair.arm),
    baseline: pair.baseline && filled(pair.baseline),
  }));
  return !holds(assess(question, supposed, {}).ruling.verdict);
}

function hangsOnVoids(
  question: Question,
  pairs: readonly Pair[],
  counts: Tally,
  { verdict, reason }: Ruling<Reason>,
): boolean {
  if (counts.void === 0) return false;
  if (counts.pairs === 0) return true;
  // These reasons say more about what to fix.
  if (reason === "floor" || reason === "ceiling" || reason === "baseline-crashed") return false;
  return (["lost", "gained"] as const).some(
    (voids) => crashGuarded(question, pairs, assess(question, pairs, { voids }), { voids }).verdict !== verdict,
  );
}
