import { Decimal } from "decimal.js";

const Exact = Decimal.clone({ precision: 200 });

/** The sign of count / total − decimal, with no rounding. `compareFraction(8, 40, "0.2")` is 0. */
export function compareFraction(count: number, total: number, decimal: string): number {
  return new Exact(count).comparedTo(new Exact(decimal).times(total));
}

/** The least whole count for which count / total ≥ decimal. */
export function minCount(total: number, decimal: string): number {
  return new Exact(decimal).times(total).ceil().toNumber();
}

/**
 * Alpha divided among the arms, rounded once. An exact p is a binary fraction, so one that ties with this is the
 * same double: 0.09375 / 3 is 1/32, and `p < alpha` is then false.
 */
export function dividedAlpha(alpha: string, arms: number): number {
  return new Exact(alpha).dividedBy(Math.max(1, arms)).toNumber();
}

/** The mean of the fractions `counts[i] / totals[i]`, rounded once, and the sign of that mean less a decimal. */
export function meanOfFractions(
  counts: Float64Array,
  totals: Float64Array,
): { mean: number; against: (decimal: string) => number } {
  const byTotal = new Map<number, number>();
  for (const [index, total] of totals.entries()) byTotal.set(total, (byTotal.get(total) ?? 0) + (counts[index] ?? 0));
  let [top, bottom] = [0n, 1n];
  for (const [total, count] of byTotal) {
    [top, bottom] = [top * BigInt(total) + BigInt(count) * bottom, bottom * BigInt(total)];
  }
  // Two equal fractions round to the same 200 digits.
  const mean = new Exact(String(top)).dividedBy(String(bottom * BigInt(totals.length)));
  return { mean: mean.toNumber(), against: (decimal) => mean.comparedTo(decimal) };
}
