import type { Bounds } from "./binomial.ts";
import { root } from "./calculus.ts";
import { seeded, shuffled } from "./random.ts";

// Gaffke's test of the mean of independent values with a known least value. It assumes nothing else of them.
// The bound that inverts it is that of Learned-Miller and Thomas (arXiv 1905.06208).

/** The work grows with the square of the number of values, so more than this are pooled. */
const maxValues = 4000;

/**
 * The one-sided p that the mean is above `hypothesis`: the chance that a mean of the values and `least`, with uniform
 * Dirichlet weights, is at most that. On gains, ties and losses it is McNemar's: `gaffkeP([1, 1, 0, 1], -1)` is 1/8.
 */
export function gaffkeP(values: ArrayLike<number>, least: number, hypothesis = 0): number {
  return chanceAtMost(pooled(values), least, hypothesis);
}

/**
 * One-sided bounds on the mean of values that can't be under `least` or over `most`. A bound excludes zero exactly
 * when the test does. Six values of 0.2 between −1 and 1 give −0.272 to 0.514 at alpha 0.05.
 */
export function gaffkeBounds(values: ArrayLike<number>, least: number, most: number, alpha: number): Bounds {
  const pools = pooled(values);
  const opposite = pools.map((value) => -value);
  return { lower: lowerBound(pools, least, alpha), upper: 0 - lowerBound(opposite, -most, alpha) };
}

/** How many values the test sees, once they are pooled. */
export function pooledCount(count: number): number {
  return Math.floor(count / Math.max(1, Math.ceil(count / maxValues)));
}

/** The means of random pools of equal size are still independent and bounded. Less than a pool's worth is left over. */
function pooled(values: ArrayLike<number>): Float64Array {
  // Sorted, so that the order of the values can't change a digit.
  const sorted = Float64Array.from(values).sort();
  const size = Math.ceil(sorted.length / maxValues);
  if (size <= 1) return sorted;
  const drawn = shuffled([...sorted], seeded("pools"));
  return Float64Array.from(
    { length: pooledCount(sorted.length) },
    (_, pool) => drawn.slice(pool * size, (pool + 1) * size).reduce((sum, value) => sum + value) / size,
  );
}

/**
 * Each distance from the hypothesis is the mean of an exponential variable, and p is the chance that those above it
 * sum to no more than those below. Racing them one against one gives that chance exactly, with no subtraction.
 */
function chanceAtMost(values: Float64Array, least: number, hypothesis: number): number {
  const above: number[] = [];
  const below = least < hypothesis ? [hypothesis - least] : [];
  for (const value of values) {
    if (value > hypothesis) above.push(value - hypothesis);
    else if (value < hypothesis) below.push(hypothesis - value);
  }
  if (above.length === 0) return 1;
  // chances[j]: those above that are left run out first, when j of those below have run out.
  const chances = below.map(() => 1);
  for (const a of above) {
    let next = 0;
    for (let j = below.length - 1; j >= 0; j--) {
      const b = below[j] ?? 0;
      next = (b / (a + b)) * (chances[j] ?? 0) + (a / (a + b)) * next;
      chances[j] = next;
    }
  }
  return Math.min(1, chances[0] ?? 0);
}

function lowerBound(values: Float64Array, least: number, alpha: number): number {
  const largest = values.reduce((most, value) => Math.max(most, value), least);
  if (largest === least) return least;
  let [from, to] = [least, largest];
  if (from < 0 && to > 0) [from, to] = chanceAtMost(values, least, 0) < alpha ? [0, to] : [from, 0];
  // The search runs from 0 to 1, so that its tolerance suits values of any size.
  const at = (share: number): number => from + share * (to - from);
  return at(root((share) => Math.log(chanceAtMost(values, least, at(share)) / alpha), 0, 1, 1e-12));
}
