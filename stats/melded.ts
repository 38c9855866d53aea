import { type Bounds, mcnemarP } from "./binomial.ts";
import { integrate, root } from "./calculus.ts";
import { betaCdf, betaQuantile, logBeta } from "./distributions.ts";

/**
 * Melded bounds on (gained − lost) / pairs (Fay and Lumbard, 2021). The lower one is above zero exactly when
 * McNemar's p is under alpha. `meldedBounds(12, 0, 72, 0.05)` is 0.0722 to 0.2560.
 */
export function meldedBounds(gained: number, lost: number, pairs: number, alpha: number): Bounds {
  return { lower: meldedLower(gained, lost, pairs, alpha), upper: 0 - meldedLower(lost, gained, pairs, alpha) };
}

/** Whether the lower bound is at least −margin, for the price of one integral. */
export function meldedWithin(gained: number, lost: number, pairs: number, alpha: number, margin: number): boolean {
  if (margin >= 1) return true;
  if (margin === 0) return mcnemarP(gained, lost) < alpha;
  if (gained === 0 || gained + lost === pairs) return meldedLower(gained, lost, pairs, alpha) >= -margin;
  return meldedCdf(gained, lost, pairs, false)(-margin) <= alpha;
}

function meldedLower(gained: number, lost: number, pairs: number, alpha: number): number {
  const discordant = gained + lost;
  if (gained === 0) return betaQuantile(alpha, pairs - discordant, discordant + 1) - 1;
  const significant = mcnemarP(gained, lost) < alpha;
  if (discordant === pairs && !significant) return Math.min(0, 2 * betaQuantile(alpha, gained, lost + 1) - 1);
  const cdf = meldedCdf(gained, lost, pairs, significant);
  const [low, high] = significant ? [0, 1] : [-1, 0];
  // On the log scale the tail is nearly a straight line, so few steps are needed.
  return root((effect) => Math.log(Math.max(0, cdf(effect)) / alpha), low, high, 1e-11);
}

/** The distribution of T(2B − 1) on one side of zero. T is the share of discordant pairs, B the share of gains in it. */
function meldedCdf(gained: number, lost: number, pairs: number, positive: boolean): (effect: number) => number {
  const a = gained + lost + (positive ? 0 : 1);
  const b = pairs + 1 - a;
  const logScale = logBeta(a, b);
  const [minT, maxT] = bulk(a, b);
  const [minB, maxB] = bulk(gained, lost + 1);
  return (effect) => {
    // Outside these limits the integrand is flat, and with many pairs the nodes would miss the part that is not.
    const limit = (share: number): number => {
      const ratio = effect / (2 * share - 1);
      return Math.max(minT, Math.min(maxT, ratio > 0 ? ratio : 1));
    };
    const from = limit(positive ? maxB : minB);
    const to = limit(positive ? minB : maxB);
    const density = (t: number): number =>
      Math.exp((a - 1) * Math.log(t) + (b === 1 ? 0 : (b - 1) * Math.log1p(-t)) - logScale);
    const inside = integrate((t) => betaCdf(0.5 + effect / (2 * t), gained, lost + 1) * density(t), from, to);
    return inside + (positive ? betaCdf(from, a, b) : 1 - betaCdf(to, a, b));
  };
}

/** A range that holds all but about 1e-14 of Beta(a, b). The fewer the counts, the longer its tail. */
function bulk(a: number, b: number): [number, number] {
  const mean = a / (a + b);
  const reach = (8 + 25 / Math.sqrt(Math.min(a, b))) * Math.sqrt((mean * (1 - mean)) / (a + b + 1));
  return [Math.max(0, mean - reach), Math.min(1, mean + reach)];
}
