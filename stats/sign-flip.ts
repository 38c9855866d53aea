import { type Bounds, binomialMass, type Mass } from "./binomial.ts";
import { subsetSums } from "./subsets.ts";

/** One-sided p-values: `p` for a gain, `pHarm` for a loss. */
export interface Tails {
  p: number;
  pHarm: number;
}

const maxSteps = 2e8;
const maxSums = 2 ** 22;

/**
 * The sign-flip test on each cluster's net gain, a whole number, with the bounds on sum(nets) / sum(sizes) that
 * invert it. Past 20 clusters the bounds come from seeded draws; their signs still agree with the p-values.
 * Three clusters that all gained give p = 1/8.
 */
export function signFlip(nets: ArrayLike<number>, sizes: ArrayLike<number>, alpha: number, seed = ""): Tails & Bounds {
  // Sorted, so that the order of the clusters can't change a draw.
  const order = Uint32Array.from({ length: nets.length }, (_, index) => index).sort(
    (a, b) => (nets[a] ?? 0) - (nets[b] ?? 0) || (sizes[a] ?? 0) - (sizes[b] ?? 0),
  );
  const sorted = (column: ArrayLike<number>): Float64Array => new Float64Array(order).map((at) => column[at] ?? 0);
  const [sortedNets, sortedSizes] = [sorted(nets), sorted(sizes)];
  const [netSums, sizeSums] = subsetSums(sortedNets, sortedSizes, alpha, seed);
  const tails = exactTails(sortedNets) ?? {
    p: netSums.filter((sum) => sum <= 0).length / netSums.length,
    pHarm: netSums.filter((sum) => sum >= 0).length / netSums.length,
  };
  // An empty subset gives NaN, which sorts last.
  const means = netSums.map((sum, index) => sum / (sizeSums[index] ?? 0)).sort();
  const filled = means.findLastIndex((mean) => !Number.isNaN(mean)) + 1;
  const rank = Math.ceil(alpha * means.length) - (means.length - filled);
  const [lower = -1, upper = 1] = rank < 1 ? [] : [means[rank - 1], means[filled - rank]];
  const step = 1 / sortedSizes.reduce((sum, size) => sum + size, 0);
  return {
    ...tails,
    lower: tails.p < alpha ? Math.max(lower, step) : Math.min(lower, 0),
    upper: tails.pHarm < alpha ? Math.min(upper, -step) : Math.max(upper, 0),
  };
}

/** The exact sign-flip test by convolution; undefined unless the nets are whole and few or small enough. */
export function exactTails(nets: Float64Array): Tails | undefined {
  const counts = new Map<number, number>();
  let losses = 0;
  for (const net of nets) {
    if (!Number.isSafeInteger(net)) return undefined;
    if (net !== 0) counts.set(Math.abs(net), (counts.get(Math.abs(net)) ?? 0) + 1);
    if (net < 0) losses -= net;
  }
  // With many clusters the far tails are most of the work, and a p under 1e-30 may as well be 0.
  const negligible = nets.length > 2000 ? 1e-40 : 1e-300;
  // The distribution of the total size of the nets that come out negative.
  let total: Mass = { first: 0, mass: Float64Array.of(1) };
  let steps = 0;
  for (const [size, count] of [...counts].sort(([a], [b]) => a - b)) {
    const negatives = binomialMass(count, 0.5, negligible);
    steps += total.mass.length * negatives.mass.length + size * negatives.mass.length;
    if (steps > maxSteps || total.mass.length + size * negatives.mass.length > maxSums) return undefined;
    total = convolve(total, negatives, size, negligible);
  }
  const share = (counted: (sum: number) => boolean): number =>
    Math.min(
      1,
      total.mass.reduce((sum, mass, index) => (counted(total.first + index) ? sum + mass : sum), 0),
    );
  return { p: share((sum) => sum <= losses), pHarm: share((sum) => sum >= losses) };
}

/** The distribution of X + stride · Y. */
function convolve(x: Mass, y: Mass, stride: number, negligible: number): Mass {
  const source = x.mass;
  const mass = new Float64Array(source.length + stride * (y.mass.length - 1));
  for (const [index, weight] of y.mass.entries()) {
    const offset = index * stride;
    const least = negligible / weight;
    for (let at = 0; at < source.length; at++) {
      const value = source[at] ?? 0;
      if (value > least) mass[offset + at] = (mass[offset + at] ?? 0) + weight * value;
    }
  }
  const start = mass.findIndex((value) => value > 0);
  const end = mass.findLastIndex((value) => value > 0) + 1;
  return { first: x.first + stride * y.first + start, mass: mass.subarray(start, end) };
}

/** The largest share of clusters that could behave unlike all those seen, at 1 − alpha. */
export function unseenShare(clusters: number, alpha: number): number {
  return 1 - alpha ** (1 / clusters);
}
