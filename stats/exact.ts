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

export function negated(decimal: string): string {
  return new Exact(decimal).negated().toString();
}

/**
 * Alpha divided among the arms, rounded once. An exact p is a binary fraction, so one that ties with this is the
 * same double: 0.09375 / 3 is 1/32, and `p < alpha` is then false.
 */
export function dividedAlpha(alpha: string, arms: number): number {
  return new Exact(alpha).dividedBy(Math.max(1, arms)).toNumber();
}
