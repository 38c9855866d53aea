import { type Decimal, type Rule, type Scale, termsOf } from "../../protocols/rule.ts";
import { firstWhere } from "../../stats/calculus.ts";
import { dividedAlpha } from "../../stats/exact.ts";
import type { Question } from "./comparison.ts";
import { type Extremes, extremesOfRange } from "./method-2/extremes.ts";

export { casesToSettle } from "./settling.ts";

const maxUnits = 1e9;

/**
 * Whether the best data imaginable would meet the rule with this many independent units, and the least number with
 * which they would (undefined if none).
 */
export function canPass(
  rule: Rule,
  scale: Scale,
  units: number,
  alpha: Decimal,
  arms: number,
  range?: Question["range"],
): { possible: boolean; least: number | undefined } {
  const extremes = knownExtremes(rule, scale, range);
  const divided = dividedAlpha(alpha, arms);
  const { claimsGain, by, side } = termsOf(rule);
  const least = extremes
    ? unitsAlike(rule, extremes, extremes[side === "at_least" ? 1 : 0], divided)
    : firstUnits((count) => (!claimsGain && by === "estimate") || 2 ** -count < divided);
  return { possible: least !== undefined && units >= least, least };
}

/** The gain to plan for where the rule asks for none in particular, as a share of the outcome's range. */
const usualGain = 0.2;

/**
 * The fewest units with which the rule holds if every one has just the result that is hoped for: a gain of
 * `min_effect`, or no difference. Any spread among them takes more. Undefined where the rule names no such result.
 */
export function unitsNeeded(
  rule: Rule,
  scale: Scale,
  alpha: Decimal,
  arms: number,
  range?: Question["range"],
): { units: number; effect: number } | undefined {
  const { compares, claimsGain, bar } = termsOf(rule);
  const extremes = knownExtremes(rule, scale, range);
  if (!compares || !extremes) return undefined;
  const effect = claimsGain ? Number(bar) || usualGain * extremes[1] : 0;
  const units = unitsAlike(rule, extremes, effect, dividedAlpha(alpha, arms));
  return units === undefined ? undefined : { units, effect };
}

function knownExtremes(rule: Rule, scale: Scale, range: Question["range"]): Extremes | undefined {
  return extremesOfRange({ rule, range: scale === "binary" ? ["0", "1"] : range });
}

/** The fewest units with which the rule holds if each has this value. Gaffke's p is then a plain power. */
function unitsAlike(rule: Rule, [least, most]: Extremes, value: number, alpha: number): number | undefined {
  const { claimsGain, side, by, ...terms } = termsOf(rule);
  const bar = Number(terms.bar);
  if (side === "at_least" ? value < bar : value > bar) return undefined;
  if (!claimsGain && by === "estimate") return 1;
  const extreme = side === "at_least" ? least : most;
  const chance = ((claimsGain ? 0 : bar) - extreme) / (value - extreme);
  return firstUnits((units) => Math.max(0, chance) ** units < alpha);
}

function firstUnits(passes: (units: number) => boolean): number | undefined {
  const least = firstWhere(passes, 1, maxUnits);
  return least > maxUnits ? undefined : least;
}
