import { sum } from "simple-statistics";
import type { Bounds } from "./binomial.ts";
import { studentCritical } from "./student.ts";
import type { Count } from "./two-samples.ts";

/** The values of one day, which `at` numbers. */
export type Day = Count & { at: number };

/**
 * The step between two runs of days, once a straight line through both is allowed for: the change in level of a
 * segmented regression with one slope. Only days are taken to be independent (a sandwich estimate, scaled for each
 * day's leverage). Each run needs three days.
 */
export function stepBeyondTrend(
  first: readonly Day[],
  second: readonly Day[],
  alpha: number,
): Bounds & { change: number } {
  const [before, after] = [centred(first, -1), centred(second, 1)];
  const points = [...before.points, ...after.points];
  const apart = after.middle - before.middle;
  const spread = sum(points.map(({ x, size }) => size * x ** 2));
  const slope = sum(points.map(({ x, y, size }) => size * x * y)) / spread;
  const change = after.mean - before.mean - slope * apart;

  // The step is a weighted sum of the days' means.
  const parts = points.map(({ x, y, size, share, sign }) => {
    const weight = sign * share - (apart * size * x) / spread;
    const leverage = share + (size * x ** 2) / spread;
    return { variance: (weight * (y - slope * x)) ** 2 / (1 - leverage), pull: weight ** 2 / size };
  });
  const pulls = parts.map(({ pull }) => pull);
  // The days next to the step weigh most, so the days count as fewer (Satterthwaite).
  const degrees = Math.min(points.length - 3, sum(pulls) ** 2 / sum(pulls.map((pull) => pull ** 2)));
  const reach = studentCritical(alpha, degrees) * Math.sqrt(sum(parts.map(({ variance }) => variance)));
  return { change, lower: change - reach, upper: change + reach };
}

interface Run {
  mean: number;
  middle: number;
  /** Each day's time and mean, less the run's. */
  points: { x: number; y: number; size: number; share: number; sign: number }[];
}

function centred(days: readonly Day[], sign: number): Run {
  const total = sum(days.map(({ size }) => size));
  const mean = sum(days.map((each) => each.sum)) / total;
  const middle = sum(days.map(({ at, size }) => at * size)) / total;
  const points = days.map(({ at, size, ...each }) => ({
    x: at - middle,
    y: each.sum / size - mean,
    size,
    share: size / total,
    sign,
  }));
  return { mean, middle, points };
}
