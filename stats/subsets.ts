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
  const affordable = Math.min(2 ** 14, 2 ** 26 / left.length);
  const draws = 2 ** Math.ceil(Math.log2(Math.min(2 ** 20, Math.max(affordable, 50 / alpha))));
  const leftSums = new Float64Array(draws);
  const rightSums = new Float64Array(draws);
  const word = seededWords(seed);
  const words = new Uint32Array(draws);
  // Eight rows at a time: one random byte picks among their 256 sums. Of 32 equal rows, only the count matters.
  for (let row = 0; row < left.length; row += 8) {
    const shift = row % 32;
    if (shift === 0) for (let draw = 1; draw < draws; draw++) words[draw] = word();
    if (shift === 0 && alike(left, row) && alike(right, row)) {
      const [leftValue = 0, rightValue = 0] = [left[row], right[row]];
      for (let draw = 1; draw < draws; draw++) {
        const picked = countBits(words[draw] ?? 0);
        leftSums[draw] = (leftSums[draw] ?? 0) + picked * leftValue;
        rightSums[draw] = (rightSums[draw] ?? 0) + picked * rightValue;
      }
      row += 24;
      continue;
    }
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

function alike(values: Float64Array, from: number): boolean {
  return from + 32 <= values.length && values.subarray(from, from + 32).every((value) => value === values[from]);
}

function countBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}
