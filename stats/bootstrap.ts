import type { Bounds } from "./binomial.ts";
import { normalCdf, normalQuantile } from "./distributions.ts";
import { seeded, shuffled } from "./random.ts";

/** Four totals for each independent unit: a numerator and a denominator for each side. A mean divides by a count. */
export interface Units {
  arm: Float64Array;
  armPer: Float64Array;
  baseline: Float64Array;
  baselinePer: Float64Array;
}

export type Totals = Record<keyof Units, number>;
export type Statistic = (totals: Totals) => number;

/** More units than this are pooled at random into this many, which keeps the totals and their variance. */
const maxUnits = 2000;

function resamples(alpha: number): number {
  return Math.ceil(Math.min(200_000, Math.max(10_000, 50 / alpha)));
}

function eachColumn<T>(make: (column: keyof Units) => T): Record<keyof Units, T> {
  return { arm: make("arm"), armPer: make("armPer"), baseline: make("baseline"), baselinePer: make("baselinePer") };
}

/** Kahan's compensated sum. */
function sum(values: Float64Array): number {
  let total = 0;
  let error = 0;
  for (const value of values) {
    const next = total + (value - error);
    error = next - total - (value - error);
    total = next;
  }
  return total;
}

export function totalsOf(units: Units): Totals {
  return eachColumn((column) => sum(units[column]));
}

function pooled(units: Units, random: () => number): Units {
  if (units.arm.length <= maxUnits) return units;
  const pools = shuffled(
    Array.from(units.arm, (_, index) => index % maxUnits),
    random,
  );
  return eachColumn((column) => {
    const totals = new Float64Array(maxUnits);
    pools.forEach((pool, index) => {
      totals[pool] = (totals[pool] ?? 0) + (units[column][index] ?? 0);
    });
    return totals;
  });
}

function weighted({ arm, armPer, baseline, baselinePer }: Units, weights: Float64Array): Totals {
  const totals = { arm: 0, armPer: 0, baseline: 0, baselinePer: 0 };
  for (let index = 0; index < weights.length; index++) {
    const weight = weights[index] ?? 0;
    totals.arm += weight * (arm[index] ?? 0);
    totals.armPer += weight * (armPer[index] ?? 0);
    totals.baseline += weight * (baseline[index] ?? 0);
    totals.baselinePer += weight * (baselinePer[index] ?? 0);
  }
  return totals;
}

/** The value that has `share` of the draws beyond it. A draw with no value (0/0) counts as beyond any. */
function tail(draws: Float64Array, share: number, side: keyof Bounds): number {
  const sign = side === "lower" ? 1 : -1;
  const sorted = draws.map((draw) => (Number.isNaN(draw) ? -Infinity : sign * draw)).sort();
  return sign * (sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))] ?? -Infinity);
}

/** Bias-corrected and accelerated bootstrap bounds (Efron, 1987). A bound that the data don't set is infinite. */
export function bcaBounds(all: Units, statistic: Statistic, alpha: number, seed: string): Bounds {
  const random = seeded(seed);
  const units = pooled(all, random);
  const count = units.arm.length;
  const totals = totalsOf(units);
  const weights = new Float64Array(count);
  const draws = new Float64Array(resamples(alpha)).map(() => {
    weights.fill(0);
    for (let drawn = 0; drawn < count; drawn++) {
      const index = Math.floor(random() * count);
      weights[index] = (weights[index] ?? 0) + 1;
    }
    return statistic(weighted(units, weights));
  });

  const jackknife = weights.map((_, index) => statistic(eachColumn((of) => totals[of] - (units[of][index] ?? 0))));
  const centre = sum(jackknife) / count;
  if (!Number.isFinite(centre)) return { lower: -Infinity, upper: Infinity };
  const moment = (power: number): number => sum(jackknife.map((value) => (centre - value) ** power));
  const acceleration = moment(3) / (6 * moment(2) ** 1.5) || 0;

  const estimate = statistic(totals);
  const tie = 1e-9 * Math.sqrt(moment(2));
  const below = sum(draws.map((draw) => (draw < estimate - tie ? 1 : draw > estimate + tie ? 0 : 0.5)));
  const bias = normalQuantile((below + 0.5) / (draws.length + 1));
  const level = (z: number): number => {
    const stretch = 1 - acceleration * (bias + z);
    return stretch > 0 ? normalCdf(bias + (bias + z) / stretch) : Number(z > 0);
  };
  const z = normalQuantile(alpha);
  return { lower: tail(draws, level(z), "lower"), upper: tail(draws, 1 - level(-z), "upper") };
}

/**
 * Bounds that allow for a kind of unit that the sample missed: the Bayesian bootstrap with one extreme unit added
 * (Gaffke's bound). On zeros and ones they are Clopper–Pearson's, and they don't shrink to a point when all tie.
 * `p` is for a statistic above zero.
 */
export function cautiousTest(
  all: Units,
  statistic: Statistic,
  extreme: Record<keyof Bounds, Totals>,
  alpha: number,
  seed: string,
): Bounds & { p: number } {
  const random = seeded(seed);
  const exponential = (): number => -Math.log(1 - random());
  const units = pooled(all, random);
  const weights = new Float64Array(units.arm.length);
  const lows = new Float64Array(resamples(alpha));
  const highs = new Float64Array(lows.length);
  for (let draw = 0; draw < lows.length; draw++) {
    for (let index = 0; index < weights.length; index++) weights[index] = exponential();
    const totals = weighted(units, weights);
    const weight = exponential();
    lows[draw] = statistic(added(totals, weight, extreme.lower));
    highs[draw] = statistic(added(totals, weight, extreme.upper));
  }
  // This p is under alpha only if the lower bound is above zero.
  const p = Math.min(1, (lows.filter((draw) => !(draw > 0)).length + 1) / lows.length);
  return { p, lower: tail(lows, alpha, "lower"), upper: tail(highs, alpha, "upper") };
}

function added(totals: Totals, weight: number, unit: Totals): Totals {
  return {
    arm: totals.arm + weight * unit.arm,
    armPer: totals.armPer + weight * unit.armPer,
    baseline: totals.baseline + weight * unit.baseline,
    baselinePer: totals.baselinePer + weight * unit.baselinePer,
  };
}
