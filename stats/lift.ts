import { mean as meanOf, sum } from "simple-statistics";
import type { Bounds } from "./binomial.ts";
import { normalCdf, normalQuantile } from "./distributions.ts";
import { studentCritical, studentTail } from "./student.ts";

/** The outcomes of units that are alike, with and without the thing whose lift is wanted. */
interface Stratum {
  exposed: readonly number[];
  others: readonly number[];
}

export interface Lift {
  lift: number;
  error: number;
  /** The units in strata that have both kinds. No other says anything about the lift. */
  exposed: number;
  others: number;
  /** The mean of the others, weighted as the lift is. */
  base: number;
}

const squares = (values: readonly number[], centre: number): number =>
  sum(values.map((value) => (value - centre) ** 2));

/**
 * The Mantel–Haenszel mean of the differences within strata. Its error is the larger of the one under no effect
 * (which a small group that happens not to vary can't shrink) and the sandwich one (which allows unequal spreads).
 */
export function stratifiedLift(strata: readonly Stratum[]): Lift | undefined {
  const parts = strata
    .filter(({ exposed, others }) => exposed.length > 0 && others.length > 0)
    .map(({ exposed, others }) => {
      const size = exposed.length + others.length;
      const share = exposed.length / size;
      const [mean, base] = [meanOf(exposed), meanOf(others)];
      return { exposed, others, size, share, mean, base, weight: share * others.length };
    });
  if (parts.length === 0) return undefined;
  const weights = sum(parts.map(({ weight }) => weight));
  const lift = sum(parts.map(({ weight, mean, base }) => weight * (mean - base))) / weights;
  let [underNull, sandwich] = [0, 0];
  for (const { exposed, others, size, share, mean, base, weight } of parts) {
    const centre = share * mean + (1 - share) * base;
    underNull += (weight * (squares(exposed, centre) + squares(others, centre))) / (size - 1);
    sandwich += (1 - share) ** 2 * squares(exposed, centre + (1 - share) * lift);
    sandwich += share ** 2 * squares(others, centre - share * lift);
  }
  return {
    lift,
    error: Math.sqrt(Math.max(underNull, sandwich)) / weights,
    exposed: sum(parts.map(({ exposed }) => exposed.length)),
    others: sum(parts.map(({ others }) => others.length)),
    base: sum(parts.map(({ weight, base }) => weight * base)) / weights,
  };
}

/** For a rate, no bound is nearer than Wilson's is to a count of zero: a rare outcome's spread is badly estimated. */
export function liftBounds({ lift, error, exposed, others }: Lift, alpha: number, isRate: boolean): Bounds {
  const fewer = Math.min(exposed, others);
  const zSquared = normalQuantile(alpha) ** 2;
  const reach = studentCritical(alpha, Math.max(1, fewer - 1)) * error;
  if (!isRate) return { lower: lift - reach, upper: lift + reach };
  const wider = Math.max(reach, zSquared / (fewer + zSquared));
  return { lower: Math.max(-1, lift - wider), upper: Math.min(1, lift + wider) };
}

/** The least alpha at which the upper bound of `liftBounds` is under `limit`. */
export function liftBelowP({ lift, error, exposed, others }: Lift, limit: number, isRate: boolean): number {
  const room = limit - lift;
  if (room <= 0 || error === 0) return 1;
  const fewer = Math.min(exposed, others);
  const p = studentTail(room / error, Math.max(1, fewer - 1));
  return isRate && room < 1 ? Math.max(p, normalCdf(-Math.sqrt((fewer * room) / (1 - room)))) : p;
}

/** Benjamini and Hochberg's adjusted p-values, in the order given. `falseDiscovery([0.01, 0.5])` is [0.02, 0.5]. */
export function falseDiscovery(ps: readonly number[]): number[] {
  const adjusted = [...ps];
  let least = 1;
  const descending = [...ps.entries()].sort(([, a], [, b]) => b - a);
  for (const [place, [index, p]] of descending.entries()) {
    least = Math.min(least, (p * ps.length) / (ps.length - place));
    adjusted[index] = least;
  }
  return adjusted;
}
