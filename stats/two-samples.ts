import { sum } from "simple-statistics";
import type { Bounds } from "./binomial.ts";
import { crossing, integrate } from "./calculus.ts";
import { betaCdf, betaQuantile, logBeta } from "./distributions.ts";
import { studentCritical } from "./student.ts";

export interface Count {
  sum: number;
  size: number;
}

/** A mean, the variance of that mean, and the degrees of freedom of that variance. */
export interface Estimate {
  mean: number;
  variance: number;
  degrees: number;
}

/**
 * Melded bounds on the second rate less the first (Fay, Proschan and Brittain, 2015). The lower one is above zero
 * exactly when Fisher's one-sided p is under alpha.
 */
export function rateDifference(first: Count, second: Count, alpha: number): Bounds {
  return { lower: minDifference(first, second, alpha), upper: 0 - minDifference(second, first, alpha) };
}

/** The alpha quantile of the second rate's lower confidence distribution less the first's upper one. */
function minDifference(first: Count, second: Count, alpha: number): number {
  const [a, b] = [first.sum + 1, first.size - first.sum];
  const [c, d] = [second.sum, second.size - second.sum + 1];
  if (c === 0) return -betaQuantile(1 - alpha, a, b);
  if (b === 0) return betaQuantile(alpha, c, d) - 1;
  const [least, most] = bulk(a, b);
  const [minSecond, maxSecond] = bulk(c, d);
  const logScale = logBeta(a, b);
  const density = (t: number): number => Math.exp((a - 1) * Math.log(t) + (b - 1) * Math.log1p(-t) - logScale);
  const cdf = (difference: number): number => {
    // Outside these limits the integrand is flat, and with large samples the nodes would miss the part that is not.
    const limit = (rate: number): number => Math.max(least, Math.min(most, rate - difference));
    const [from, to] = [limit(minSecond), limit(maxSecond)];
    return integrate((t) => betaCdf(t + difference, c, d) * density(t), from, to) + 1 - betaCdf(to, a, b);
  };
  return crossing((difference) => cdf(difference) >= alpha, -1, 1, 1e-10);
}

function bulk(a: number, b: number): [number, number] {
  return [betaQuantile(1e-12, a, b), 1 - betaQuantile(1e-12, b, a)];
}

/** The mean over all members of two or more groups, of which only the groups are taken to be independent. */
export function groupedMean(groups: readonly Count[]): Estimate {
  const size = sum(groups.map((group) => group.size));
  const mean = sum(groups.map((group) => group.sum)) / size;
  // Each residual is scaled for its group's pull on the mean (Bell and McCaffrey, 2002).
  const squares = sum(groups.map((each) => (each.sum - mean * each.size) ** 2 / (1 - each.size / size)));
  // A few large groups count as few.
  const effective = size ** 2 / sum(groups.map((group) => group.size ** 2));
  return { mean, variance: squares / size ** 2, degrees: Math.max(1, effective - 1) };
}

/** Welch's bounds on the second mean less the first. */
export function meanDifference(first: Estimate, second: Estimate, alpha: number): Bounds {
  const difference = second.mean - first.mean;
  const variance = first.variance + second.variance;
  if (variance === 0) return { lower: difference, upper: difference };
  const part = (each: Estimate): number => (each.variance / variance) ** 2 / each.degrees;
  const reach = studentCritical(alpha, 1 / (part(first) + part(second))) * Math.sqrt(variance);
  return { lower: difference - reach, upper: difference + reach };
}
