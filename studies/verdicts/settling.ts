import { type Decimal, termsOf } from "../../protocols/rule.ts";
import { clopperPearson } from "../../stats/binomial.ts";
import { firstWhere } from "../../stats/calculus.ts";
import { normalQuantile } from "../../stats/distributions.ts";
import { negated } from "../../stats/negated.ts";
import { type PowerRule, pairsNeeded, usualPower } from "../../stats/power.ts";
import type { Goal, UnitSummary } from "../../stats/rules/kind.ts";
import { kindOf } from "../../stats/rules/rules.ts";
import type { Comparison } from "./comparison.ts";

const maxUnits = 1e9;

/** Whether the question is open only for want of cases. */
export function lacksCases({ reason }: Pick<Comparison, "reason">): boolean {
  return reason === "underpowered" || reason === "size-unsettled" || reason === "few-clusters";
}

/**
 * About how many independent cases in all (clusters, where there are any) would settle an open question four times
 * in five, if the rates seen are the true ones. Undefined where no number can be given, which does not mean that
 * more cases are of no use.
 */
export function casesToSettle(found: Comparison): number | undefined {
  const comparison = lacksCases(found) ? found : withGapsAgainstIt(found);
  if (!comparison) return undefined;
  const { rule, scale, pairs, clusters = pairs, alpha, means, effect, units } = comparison;
  const { compares } = termsOf(rule);
  if (means.arm === null || (compares && means.baseline === null)) return undefined;
  const toReach = (goal: Goal): number | undefined => {
    if (units) return bySpread(comparison, units, goal);
    if (scale !== "binary" || (clusters < pairs && compares)) return byWidth(comparison, goal);
    if (compares) return byPower(comparison, goal);
    const target = Number(goal.bound);
    return goal.side === "at_least" ? byRate(effect, target, alpha) : byRate(1 - effect, 1 - target, alpha);
  };
  // With the gaps counted against the arm, only a pass settles the question whichever way they fall.
  const goals = kindOf(rule)
    .goals(rule, scale, effect)
    .filter(({ side }) => comparison === found || side === termsOf(rule).side);
  const cases = Math.min(...goals.map((goal) => toReach(goal) ?? Infinity));
  const testable = scale === "binary" ? 1 : testableUnits(alpha);
  return cases > maxUnits ? undefined : Math.max(Math.ceil(cases), testable, clusters + 1);
}

/** A pass that hangs on the baseline's crashes or on void pairs stands once it holds with each of them as a loss. */
function withGapsAgainstIt(comparison: Comparison): Comparison | undefined {
  const { reason, rule, scale, gained, pairs, clusters = pairs, imputed, void: voided, units } = comparison;
  const gaps = (imputed?.baseline ?? 0) + voided;
  const hangsOnGaps = (reason === "baseline-crashed" || reason === "void-pairs") && gaps > 0;
  if (!hangsOnGaps || scale !== "binary" || !termsOf(rule).compares || (clusters < pairs && !units)) return undefined;
  const all = pairs + voided;
  const lost = Math.min(all - gained, comparison.lost + gaps);
  const effect = (comparison.effect * pairs - gaps) / all;
  return gained + comparison.lost + gaps > all
    ? { ...comparison, pairs: all, gained: (all * (1 + effect)) / 2, lost: (all * (1 - effect)) / 2, effect }
    : { ...comparison, pairs: all, lost, effect };
}

function testableUnits(alpha: number): number {
  return Math.floor(-Math.log2(alpha)) + 1;
}

function byPower({ gained, lost, pairs, alpha }: Comparison, goal: Goal): number | undefined {
  const { side, bound, estimate = "0" } = goal;
  const [gain, loss, margin] = side === "at_least" ? [gained, lost, negated(bound)] : [lost, gained, bound];
  const rule: PowerRule =
    Number(bound) === 0 ? { rule: "helps", min_effect: estimate } : { rule: "no-harm", margin, by: "bound" };
  return pairsNeeded(rule, { gain: gain / pairs, loss: loss / pairs }, alpha);
}

/** The trials with which a true `rate` is shown to be above `target`. */
function byRate(rate: number, target: number, alpha: number): number | undefined {
  if (rate - target < 1e-12) return undefined;
  const spread = normalQuantile(usualPower) * Math.sqrt(rate * (1 - rate));
  const clears = (units: number): boolean =>
    clopperPearson(Math.max(0, units * rate - spread * Math.sqrt(units)), units, alpha).lower >= target;
  const most = 1e7;
  const least = firstWhere(clears, 1, most);
  return least > most ? undefined : least;
}

/**
 * Takes each unit to be either the extreme or one other value, with the mean and deviation that were seen. Gaffke's
 * bound is then Clopper–Pearson's, and the figure errs on the safe side.
 */
function bySpread({ effect, alpha, reason }: Comparison, units: UnitSummary, goal: Goal): number | undefined {
  const [sign, extreme] = goal.side === "at_least" ? [1, units.least] : [-1, units.most];
  const distance = sign * (effect - extreme);
  if (distance <= 0) return undefined;
  const other = distance + units.deviation ** 2 / distance;
  const forBound = byRate(distance / other, (sign * (Number(goal.bound) - extreme)) / other, alpha);
  if (forBound === undefined || goal.estimate === undefined) return forBound;
  const gap = sign * (effect - Number(goal.estimate));
  if (gap < 0) return undefined;
  // An estimate that meets the rule already is not what a few clusters lack.
  if (reason === "few-clusters" || units.deviation === 0) return forBound;
  return Math.max(forBound, ((normalQuantile(usualPower) * units.deviation) / gap) ** 2);
}

/** Bounds close in on the estimate with the square root of the units, or in proportion while all pairs tie. */
function byWidth(comparison: Comparison, goal: Goal): number | undefined {
  const { rule, effect, lower, pairs, clusters = pairs, gained, lost, alpha } = comparison;
  const upper = comparison.upper_if_rare === undefined ? comparison.upper : comparison.upper_if_rare;
  // Too few units give no bounds to scale: all that can be said is how many would give some.
  if (clusters < testableUnits(alpha)) return testableUnits(alpha);
  const [sign, bound] = goal.side === "at_least" ? [1, lower] : [-1, upper];
  const zAlpha = -normalQuantile(alpha);
  const zPower = normalQuantile(usualPower);
  const toClear = (target: Decimal, z: number): number => {
    const gap = sign * (effect - Number(target));
    if (bound === null || gap <= 1e-12 * Math.abs(effect)) return Infinity;
    const excess = Math.abs(effect - bound) / gap;
    return clusters * (gained + lost === 0 && termsOf(rule).compares ? excess : ((excess * z) / zAlpha) ** 2);
  };
  return Math.max(toClear(goal.bound, zAlpha + zPower), goal.estimate ? toClear(goal.estimate, zPower) : 0);
}
