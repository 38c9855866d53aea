import fc from "fast-check";
import { expect, test } from "vitest";
import { clopperPearson, mcnemarP } from "../../stats/binomial.ts";
import { cautiousTest } from "../../stats/bootstrap.ts";
import { meldedBounds, meldedWithin } from "../../stats/melded.ts";
import { signFlip } from "../../stats/sign-flip.ts";

const count = fc.oneof(fc.nat(8), fc.nat(300), fc.nat(200_000));
const alphas = fc.constantFrom(0.05, 0.03125, 0.001);

test("melded bounds hold the estimate and agree with p, at any size", () => {
  fc.assert(
    fc.property(count, count, count, alphas, (gained, lost, ties, alpha) => {
      const pairs = gained + lost + ties + 1;
      const { lower, upper } = meldedBounds(gained, lost, pairs, alpha);
      expect(lower).toBeLessThanOrEqual((gained - lost) / pairs);
      expect(upper).toBeGreaterThanOrEqual((gained - lost) / pairs);
      expect(lower > 0).toBe(mcnemarP(gained, lost) < alpha);
      expect(upper < 0).toBe(mcnemarP(lost, gained) < alpha);
      for (const margin of [0.01, 0.1]) expect(meldedWithin(gained, lost, pairs, alpha, margin)).toBe(lower >= -margin);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("past 20 clusters the bounds still agree with p, in any order of the clusters", () => {
  const clusters = fc.array(fc.integer({ min: -2, max: 3 }), { minLength: 21, maxLength: 70 });
  fc.assert(
    fc.property(clusters, (nets) => {
      const sizes = nets.map((_, index) => 3 + (index % 4));
      const result = signFlip(nets, sizes, 0.05);
      expect(result.lower > 0).toBe(result.p < 0.05);
      expect(result.upper < 0).toBe(result.pHarm < 0.05);
      expect(signFlip(nets.toReversed(), sizes.toReversed(), 0.05)).toEqual(result);
    }),
    { seed: 1, numRuns: 25 },
  );
});

test("thousands of clusters give McNemar's p and the normal theory's bounds", () => {
  const nets = Array.from({ length: 6000 }, (_, index) => (index < 1600 ? 2 : index < 3100 ? -2 : 0));
  const { p, lower, upper } = signFlip(nets, Array(6000).fill(2), 0.05);
  expect(p / mcnemarP(1600, 1500)).toBeCloseTo(1, 8);
  const error = Math.sqrt(3100) / 6000;
  expect(Math.abs(lower - (100 / 6000 - 1.645 * error))).toBeLessThan(0.1 * error);
  expect(Math.abs(upper - (100 / 6000 + 1.645 * error))).toBeLessThan(0.1 * error);
});

test("on zeros and ones the cautious bounds are Clopper–Pearson's", () => {
  const arm = Float64Array.from({ length: 20 }, (_, index) => Number(index < 17));
  const ones = arm.map(() => 1);
  const unit = (value) => ({ arm: value, armPer: 1, baseline: 0, baselinePer: 1 });
  const units = { arm, armPer: ones, baseline: arm, baselinePer: ones };
  const bounds = cautiousTest(units, (sums) => sums.arm / sums.armPer, { lower: unit(0), upper: unit(1) }, 0.05, "");
  expect(bounds.lower).toBeCloseTo(clopperPearson(17, 20, 0.05).lower, 2);
  expect(bounds.upper).toBeCloseTo(clopperPearson(17, 20, 0.05).upper, 2);
});
