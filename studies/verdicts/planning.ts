import { type Decimal, type Rule, type Scale, termsOf } from "../../protocols/rule.ts";
import { clopperPearson } from "../../stats/binomial.ts";
import { firstWhere } from "../../stats/calculus.ts";
import { normalQuantile } from "../../stats/distributions.ts";
import { dividedAlpha, negated } from "../../stats/exact.ts";
import { meldedWithin } from "../../stats/melded.ts";
import { type PowerRule, pairsNeeded, usualPower } from "../../stats/power.ts";
import type { Goal } from "../../stats/rules/kind.ts";
import { kindOf } from "../../stats/rules/rules.ts";
import type { Comparison } from "./comparison.ts";

const maxUnits = 1e9;

/**
 * Whether the best data imaginable would meet the rule with this many independent units, and the least number with
 * which they would (undefined if none). `clustered` says that a unit holds more than one pair.
 */
export function canPass(
  rule: Rule,
  scale: Scale,
  units: number,
  alpha: Decimal,
  arms: number,
  clustered = false,
): { possible: boolean; least: number | undefined } {
  const least = minUnits(rule, scale, dividedAlpha(alpha, arms), clustered);
  return { possible: least !== undefined && units >= least, least };
}

function minUnits(rule: Rule, scale: Scale, alpha: number, clustered: boolean): number | undefined {
  const first = (passes: (units: number) => boolean): number | undefined => {
    const least = firstWhere(passes, 1, maxUnits);
    return least > maxUnits ? undefined : least;
  };
  const testable = (units: number): boolean => 2 ** -units < alpha;
  const { compares, claimsGain, side, by, ...terms } = termsOf(rule);
  const bar = Number(terms.bar);
  if (claimsGain) return scale === "binary" && bar > 1 ? undefined : first(testable);
  if (by === "estimate") return 1;
  if (scale !== "binary") return first(testable);
  if (compares)
    return bar <= -1 ? 1 : first(clustered ? testable : (units) => meldedWithin(units, 0, units, alpha, 0 - bar));
  return first((units) =>
    side === "at_least"
      ? clopperPearson(units, units, alpha).lower >= bar
      : clopperPearson(0, units, alpha).upper <= bar,
  );
}

/**
 * About how many independent cases in all (clusters, where there are any) would settle an open question four times
 * in five, if the rates seen are the true ones. Undefined if it is settled, or if more of the same would not do.
 */
export function casesToSettle(comparison: Comparison): number | undefined {
  const { reason, rule, scale, pairs, clusters = pairs, alpha, means } = comparison;
  if ((reason !== "underpowered" && reason !== "size-unsettled") || means.arm === null) return undefined;
  const { compares } = termsOf(rule);
  if (compares && means.baseline === null) return undefined;
  const toReach = (goal: Goal): number | undefined => {
    if (scale !== "binary" || (clusters < pairs && compares)) return byWidth(comparison, goal);
    return compares ? byPower(comparison, goal) : byRate(comparison.effect, Number(goal.bound), alpha);
  };
  const goals = kindOf(rule).goals(rule, scale, comparison.effect);
  const cases = Math.min(...goals.map((goal) => toReach(goal) ?? Infinity));
  const least = minUnits(rule, scale, alpha, clusters < pairs) ?? 1;
  return cases > maxUnits ? undefined : Math.max(Math.ceil(cases), least, clusters + 1);
}

function byPower(
  { gained, lost, pairs, alpha }: Comparison,
  { side, bound, estimate = "0" }: Goal,
): number | undefined {
  const [gain, loss, margin] = side === "at_least" ? [gained, lost, negated(bound)] : [lost, gained, bound];
  const rule: PowerRule =
    Number(bound) === 0 ? { rule: "helps", min_effect: estimate } : { rule: "no-harm", margin, by: "bound" };
  return pairsNeeded(rule, { gain: gain / pairs, loss: loss / pairs }, alpha);
}

function byRate(rate: number, target: number, alpha: number): number | undefined {
  const [seen, asked] = rate > target ? [rate, target] : [1 - rate, 1 - target];
  if (seen - asked < 1e-12) return undefined;
  const spread = normalQuantile(usualPower) * Math.sqrt(seen * (1 - seen));
  const clears = (units: number): boolean =>
    clopperPearson(Math.max(0, units * seen - spread * Math.sqrt(units)), units, alpha).lower >= asked;
  const most = 1e7;
  const least = firstWhere(clears, 1, most);
  return least > most ? undefined : least;
}

/** Bounds close in on the estimate with the square root of the units, or in proportion while all pairs tie. */
function byWidth(comparison: Comparison, goal: Goal): number | undefined {
  const { rule, effect, lower, pairs, clusters = pairs, gained, lost, alpha } = comparison;
  const upper = comparison.upper_if_rare === undefined ? comparison.upper : comparison.upper_if_rare;
  const testable = Math.floor(-Math.log2(alpha)) + 1;
  // Too few units give no bounds to scale: all that can be said is how many would give some.
  if (clusters < testable) return testable;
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
