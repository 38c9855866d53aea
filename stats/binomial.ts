import { betaCdf, betaQuantile } from "./distributions.ts";

/** One-sided bounds, each at 1 − alpha. */
export interface Bounds {
  lower: number;
  upper: number;
}

/** A distribution on the integers from `first`. */
export interface Mass {
  first: number;
  mass: Float64Array;
}

/** Up to here, tosses of a fair coin are counted in integers, so that a p that equals alpha is seen to. */
const countable = 1000;

function pascalRow(n: number, last: number): bigint[] {
  let ways = 1n;
  const row = [ways];
  for (let k = 1; k <= last; k++) {
    ways = (ways * BigInt(n - k + 1)) / BigInt(k);
    row.push(ways);
  }
  return row;
}

/** The one-sided exact McNemar p: P(Binomial(gained + lost, ½) ≥ gained). `mcnemarP(5, 0)` is 1/32. */
export function mcnemarP(gained: number, lost: number): number {
  const discordant = gained + lost;
  if (gained === 0) return 1;
  if (gained === lost + 1) return 0.5;
  if (discordant > countable) return betaCdf(0.5, gained, lost + 1);
  return Number(pascalRow(discordant, lost).reduce((sum, ways) => sum + ways)) / 2 ** discordant;
}

/** Clopper–Pearson bounds on a rate. `clopperPearson(0, 1, 0.05)` is 0 to 0.95. */
export function clopperPearson(successes: number, trials: number, alpha: number): Bounds {
  return {
    lower: betaQuantile(alpha, successes, trials - successes + 1),
    upper: 1 - betaQuantile(alpha, trials - successes, successes + 1),
  };
}

/** Binomial(trials, rate), less the counts that are under `negligible` times as likely as the mode. */
export function binomialMass(trials: number, rate: number, negligible: number): Mass {
  if (rate === 0.5 && trials <= 64) {
    return { first: 0, mass: Float64Array.from(pascalRow(trials, trials), (ways) => Number(ways) / 2 ** trials) };
  }
  const mode = Math.min(trials, Math.floor((trials + 1) * rate));
  const odds = rate / (1 - rate);
  const weights: number[] = [];
  for (let k = mode, weight = 1; k > 0; k--) {
    weight *= k / (trials - k + 1) / odds;
    if (weight < negligible) break;
    weights.push(weight);
  }
  const first = mode - weights.length;
  weights.reverse().push(1);
  for (let k = mode, weight = 1; k < trials; k++) {
    weight *= ((trials - k) / (k + 1)) * odds;
    if (weight < negligible) break;
    weights.push(weight);
  }
  const total = weights.reduce((sum, weight) => sum + weight);
  return { first, mass: new Float64Array(weights).map((weight) => weight / total) };
}
