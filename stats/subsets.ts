import { seededWords } from "./random.ts";

/** Up to this many units, every subset is listed. */
const listable = 20;

/**
 * The sums of two columns over subsets of their rows: all subsets where that is feasible, else a seeded sample. The
 * first is the empty subset. It stands for the data as observed, which keeps a sampled test valid at any sample size.
 */
export function subsetSums(
  left: Float64Array,
  right: Float64Array,
  alpha: number,
  seed: string,
): [Float64Array, Float64Array] {
  if (left.length <= listable) return [allSums(left), allSums(right)];
  // A power of two, so that alpha times it is exact; fewer draws where each is dear, but enough to resolve alpha.
  const affordable = Math.min(2 ** 14, 2 ** 28 / left.length);
  const draws = 2 ** Math.ceil(Math.log2(Math.min(2 ** 20, Math.max(affordable, 50 / alpha))));
  const leftSums = new Float64Array(draws);
  const rightSums = new Float64Array(draws);
  const word = seededWords(seed);
  const words = new Uint32Array(draws);
  // Eight rows at a time: one random byte picks among their 256 sums.
  for (let row = 0; row < left.length; row += 8) {
    const shift = row % 32;
    if (shift === 0) for (let draw = 1; draw < draws; draw++) words[draw] = word();
    const lefts = allSums(left.subarray(row, row + 8));
    const rights = allSums(right.subarray(row, row + 8));
    const mask = lefts.length - 1;
    for (let draw = 1; draw < draws; draw++) {
      const pick = ((words[draw] ?? 0) >>> shift) & mask;
      leftSums[draw] = (leftSums[draw] ?? 0) + (lefts[pick] ?? 0);
      rightSums[draw] = (rightSums[draw] ?? 0) + (rights[pick] ?? 0);
    }
  }
  return [leftSums, rightSums];
}

function allSums(values: Float64Array): Float64Array {
  const sums = new Float64Array(2 ** values.length);
  let known = 1;
  for (const value of values) {
    for (let index = 0; index < known; index++) sums[known + index] = (sums[index] ?? 0) + value;
    known *= 2;
  }
  return sums;
}
