import { expect, test } from "vitest";
import { ndcgAt, recallAt, reciprocalRank } from "../../stats/ranking.ts";

test("ranking measures equal their definitions", () => {
  const [ranked, relevant] = [[..."xayb"], [..."abc"]];
  expect([1, 2, 4, 9].map((k) => recallAt(ranked, relevant, k))).toEqual([0, 1 / 3, 2 / 3, 2 / 3]);
  expect(reciprocalRank(ranked, relevant)).toBe(0.5);
  expect(reciprocalRank(ranked, relevant, 1)).toBe(0);
  expect(ndcgAt(ranked, relevant, 4)).toBeCloseTo((0.63093 + 0.43068) / (1 + 0.63093 + 0.5), 4);
  expect(ndcgAt([..."ba"], relevant, 2)).toBe(1);
});

test("a repeated item counts once, in either list", () => {
  expect(recallAt([..."aaa"], [..."abb"], 3)).toBe(0.5);
  expect(ndcgAt([..."aa"], [..."aab"], 2)).toBeCloseTo(1 / 1.63093, 4);
});

test("an empty answer scores 0, and an empty label has no score", () => {
  for (const measure of [recallAt, reciprocalRank, ndcgAt]) {
    expect(measure([], ["a"], 3)).toBe(0);
    expect(measure(["a"], [], 3)).toBeUndefined();
  }
});
