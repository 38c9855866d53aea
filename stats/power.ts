import { binomialMass, mcnemarP } from "./binomial.ts";
import { crossing, firstWhere } from "./calculus.ts";
import { betaCdf, normalQuantile } from "./distributions.ts";
import { minCount } from "./exact.ts";
import { meldedWithin } from "./melded.ts";
import type { Terms } from "./rules/kind.ts";
import { type Rule, termsOf } from "./rules/rules.ts";

/** A rule whose power can be computed. Thresholds are decimal strings. */
export type PowerRule =
  { rule: "helps"; min_effect: string } | { rule: "no-harm"; margin: string; by: "bound" | "estimate" };

/** The true shares of independent pairs that are gained and lost. */
export interface Rates {
  gain: number;
  loss: number;
}

export const usualPower = 0.8;

/** Past this many pairs the number needed is a normal approximation. */
export const maxExactPairs = 3000;

/** For a number of pairs, the fewest gains with which the rule holds, given how many pairs are discordant. */
type Boundary = (pairs: number) => (discordant: number) => number;

/** The exact chance that the rule holds. At 72 pairs, gain 0.32 and loss 0.02, `helps` by 0.2 has 0.955. */
export function power(rule: PowerRule, pairs: number, rates: Rates, alpha: number): number {
  return powerCurve(boundary(rule, alpha), rates, 1e-13)(pairs);
}

/**
 * The number of pairs from which power stays at `target` or more: power is saw-toothed, so the first to reach it is
 * no safe advice. Undefined where the true effect is not beyond the rule's threshold.
 */
export function pairsNeeded(rule: PowerRule, rates: Rates, alpha: number, target = usualPower): number | undefined {
  const guess = approximatePairs(rule, rates, alpha, target);
  if (guess === undefined || guess > maxExactPairs) return guess;
  const curve = powerCurve(boundary(rule, alpha), rates, 1e-7);
  // Each tooth is one more pair's worth of threshold, so two of them without a dip show that none follows.
  const threshold = Math.abs(Number(powerTerms(rule).bar));
  const teeth = Math.min(400, Math.max(64, threshold === 0 ? 0 : Math.ceil(2 / threshold)));
  const lastDip = (from: number, to: number): number | undefined => {
    if (from > to) return undefined;
    // The middle first: what the boundary learns there serves both halves.
    const middle = Math.floor((from + to) / 2);
    const dips = curve(middle) < target;
    return lastDip(middle + 1, to) ?? (dips ? middle : lastDip(from, middle - 1));
  };
  const most = 4 * maxExactPairs;
  let needed = firstWhere((pairs) => curve(pairs) >= target, 1, most, guess);
  while (needed <= most) {
    const dip = lastDip(needed + 1, needed + teeth);
    if (dip === undefined) return needed;
    needed = dip + 1;
  }
  return undefined;
}

/**
 * The least true effect at which the rule holds with `target` power; under `no-harm` it may be negative. `noise` is
 * the share of pairs that go each way regardless. Undefined if no effect is enough.
 */
export function detectableEffect(
  rule: PowerRule,
  pairs: number,
  noise: number,
  alpha: number,
  target = usualPower,
): number | undefined {
  const least = boundary(rule, alpha);
  const enough = (effect: number): boolean => {
    const rates = { gain: noise + Math.max(0, effect), loss: noise + Math.max(0, -effect) };
    return powerCurve(least, rates, 1e-7)(pairs) >= target;
  };
  const most = 1 - 2 * noise;
  if (!enough(most)) return undefined;
  const tolerance = 1e-6;
  return Math.min(most, crossing(enough, -most, most, tolerance) + tolerance / 2);
}

/** Power ignores the ceiling. */
function powerTerms(rule: PowerRule): Terms {
  const whole = { at_ceiling: "pass" as const, ...rule };
  return termsOf(whole);
}

function powerCurve(least: Boundary, { gain, loss }: Rates, negligible: number): (pairs: number) => number {
  const discordance = Math.min(1, gain + loss);
  const share = discordance === 0 ? 0 : gain / (gain + loss);
  return (pairs) => {
    const minGains = least(pairs);
    const { first, mass } = binomialMass(pairs, discordance, negligible);
    const total = mass.reduce((sum, chance, index) => {
      const discordant = first + index;
      const gains = minGains(discordant);
      return gains > discordant ? sum : sum + chance * betaCdf(share, gains, discordant - gains + 1);
    }, 0);
    return Math.min(1, total);
  };
}

function boundary(rule: PowerRule, alpha: number): Boundary {
  const { claimsGain, bar, by } = powerTerms(rule);
  if (by === "bound") return boundBoundary(0 - Number(bar), alpha);
  const z = -normalQuantile(alpha);
  const critical: number[] = [];
  const significant = (discordant: number): number => {
    const below = (gains: number): boolean => {
      const p = betaCdf(0.5, gains, discordant - gains + 1);
      return (Math.abs(p / alpha - 1) < 1e-6 ? mcnemarP(gains, discordant - gains) : p) < alpha;
    };
    critical[discordant] ??= firstWhere(below, 0, discordant, (discordant + z * Math.sqrt(discordant) + 1) / 2);
    return critical[discordant];
  };
  return (pairs) => {
    const net = minCount(pairs, bar);
    return (discordant) => Math.max(Math.ceil((discordant + net) / 2), claimsGain ? significant(discordant) : 0);
  };
}

function boundBoundary(margin: number, alpha: number): Boundary {
  const z = -normalQuantile(alpha);
  // More ties only narrow the bounds, so one answer for a table settles it for all larger or all smaller samples.
  const known = new Map<number, { fails: number; holds: number }>();
  const within = (gains: number, discordant: number, pairs: number): boolean => {
    const key = (discordant * (discordant + 1)) / 2 + gains;
    const table = known.get(key) ?? { fails: -1, holds: Infinity };
    known.set(key, table);
    if (table.fails < pairs && pairs < table.holds) {
      table[meldedWithin(gains, discordant - gains, pairs, alpha, margin) ? "holds" : "fails"] = pairs;
    }
    return pairs >= table.holds;
  };
  return (pairs) => (discordant) => {
    const net = z * Math.sqrt(Math.max(1, discordant - margin * margin * pairs)) + 1 - margin * pairs;
    return firstWhere((gains) => within(gains, discordant, pairs), 0, discordant, (discordant + net + 1) / 2);
  };
}

function approximatePairs(rule: PowerRule, { gain, loss }: Rates, alpha: number, target: number): number | undefined {
  const effect = gain - loss;
  const spread = Math.sqrt(Math.max(0, gain + loss - effect * effect));
  const zPower = normalQuantile(target);
  const toEstimate = (threshold: number): number => {
    if (spread === 0 && effect >= threshold) return 1;
    return effect - threshold > 1e-12 ? ((zPower * spread) / (effect - threshold)) ** 2 : Infinity;
  };
  const toExclude = (threshold: number): number => {
    const gap = effect - threshold;
    if (gap <= 1e-12) return Infinity;
    const spreadThere = Math.sqrt(Math.max(0, Math.max(gain + loss, -threshold) - threshold * threshold));
    return ((zPower * spread - normalQuantile(alpha) * spreadThere) / gap) ** 2 + 2 / gap;
  };
  const { claimsGain, bar, by } = powerTerms(rule);
  const pairs = Math.max(claimsGain ? toExclude(0) : 0, (by === "bound" ? toExclude : toEstimate)(Number(bar)));
  return Number.isFinite(pairs) ? Math.ceil(pairs) : undefined;
}

/** Whether `power` and the functions beside it can be asked about a rule. */
export function hasPower<Asked extends Rule>(rule: Asked): rule is Asked & PowerRule {
  return termsOf(rule).compares;
}
