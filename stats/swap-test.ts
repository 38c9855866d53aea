import { type Statistic, totalsOf, type Units } from "./bootstrap.ts";
import type { Tails } from "./sign-flip.ts";
import { subsetSums } from "./subsets.ts";

/**
 * The sign-flip test for any statistic of the totals: how often swapping the two sides of some units gives as much.
 * Exact up to 20 units that differ, else seeded. Statistics within `tolerance` of each other tie.
 */
export function swapTest(units: Units, statistic: Statistic, tolerance: number, alpha: number, seed: string): Tails {
  const values = units.arm.map((value, index) => value - (units.baseline[index] ?? 0));
  const pers = units.armPer.map((per, index) => per - (units.baselinePer[index] ?? 0));
  const differs = (_: number, index: number): boolean => values[index] !== 0 || pers[index] !== 0;
  const [valueSums, perSums] = subsetSums(values.filter(differs), pers.filter(differs), alpha, seed);
  const totals = totalsOf(units);
  const observed = statistic(totals);
  let asHigh = 0;
  let asLow = 0;
  valueSums.forEach((value, index) => {
    const per = perSums[index] ?? 0;
    const swapped = statistic({
      arm: totals.arm - value,
      armPer: totals.armPer - per,
      baseline: totals.baseline + value,
      baselinePer: totals.baselinePer + per,
    });
    // Negated, so that a ratio with no value counts against both claims.
    if (!(swapped < observed - tolerance)) asHigh++;
    if (!(swapped > observed + tolerance)) asLow++;
  });
  return { p: asHigh / valueSums.length, pHarm: asLow / valueSums.length };
}
