import { normalQuantile } from "../stats/distributions.ts";
import { seeded } from "../stats/random.ts";

/** The test stops once this many shuffles have matched the data (Besag and Clifford's sequential p). */
const enoughMatches = 10;

/**
 * Whether the groups' mean gains differ by more than chance, by a permutation test of the sum of squares between groups.
 * `groups` gives each gain's group, numbered from 0. Gains are mostly zero, which would mislead an F test.
 */
export function groupsDiffer(gains: Float64Array, groups: Int32Array, level: number): boolean {
  const sizes = new Float64Array(groups.reduce((most, group) => Math.max(most, group), 0) + 1);
  for (const group of groups) sizes[group] = (sizes[group] ?? 0) + 1;
  const sums = new Float64Array(sizes.length);
  const spreadOf = (values: Float64Array, groupAt: (at: number) => number): number => {
    sums.fill(0);
    for (let at = 0; at < values.length; at++) {
      const group = groupAt(at);
      sums[group] = (sums[group] ?? 0) + (values[at] ?? 0);
    }
    return sums.reduce((total, sum, group) => total + sum ** 2 / (sizes[group] || 1), 0);
  };
  const seen = spreadOf(gains, (at) => groups[at] ?? 0) * (1 - 1e-9);

  const nonzero = gains.filter((gain) => gain !== 0);
  // With many gains in every group, the shuffles' sums of squares follow a chi-square law, and need not be drawn.
  if (nonzero.length >= 1000 && sizes.every((size) => size * nonzero.length >= 10 * gains.length)) {
    const centre = sums.reduce((total, sum) => total + sum) ** 2 / gains.length;
    const variance = (nonzero.reduce((total, gain) => total + gain ** 2, 0) - centre) / (gains.length - 1);
    return sizes.length > 1 && seen - centre > Math.max(0, variance) * chiSquareLimit(sizes.length - 1, level);
  }

  // Only the gains that are not zero need a place, so only the start of the shuffle is drawn.
  const places = groups.slice();
  const random = seeded("groups");
  const draw = (at: number): number => {
    const other = at + Math.floor(random() * (places.length - at));
    const group = places[other] ?? 0;
    places[other] = places[at] ?? 0;
    places[at] = group;
    return group;
  };
  let matches = 0;
  for (let shuffles = 1; shuffles < enoughMatches / level; shuffles++) {
    if (spreadOf(nonzero, draw) >= seen && ++matches === enoughMatches) return false;
  }
  return true;
}

/** The value that a chi-square exceeds with chance `level`, by Wilson and Hilferty's approximation. */
function chiSquareLimit(degrees: number, level: number): number {
  const variance = 2 / (9 * degrees);
  return degrees * (1 - variance - normalQuantile(level) * Math.sqrt(variance)) ** 3;
}
