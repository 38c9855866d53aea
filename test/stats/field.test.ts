import fc from "fast-check";
import { expect, test } from "vitest";
import { falseDiscovery, liftBelowP, liftBounds, stratifiedLift } from "../../stats/lift.ts";
import { studentCritical, studentTail } from "../../stats/student.ts";
import { stepBeyondTrend } from "../../stats/trend.ts";
import { groupedMean, meanDifference, rateDifference } from "../../stats/two-samples.ts";

// The reference values are from SciPy 1.17.1 and statsmodels 0.15.0.

const near = (value, digits = 7) => expect.closeTo(value, digits);

test.each([
  [4, 15, 11, 15, 0.015241219, 0.777323497],
  [0, 30, 0, 30, -0.127574619, 0.127574619],
  [30, 30, 29, 40, -0.452284412, -0.080678467],
  [120, 400, 80, 420, -0.175152054, -0.043343106],
  [9, 531, 0, 5797, -0.03333841, -0.007055883],
  [30000, 100000, 12, 30, -0.085266195, 0.308687098],
  [3, 200000, 41, 150000, 0.000167144, 0.000366],
])("bounds on the change from %d/%d to %d/%d are those of numerical integration", (a, m, b, n, lower, upper) => {
  const bounds = rateDifference({ sum: a, size: m }, { sum: b, size: n }, 0.05 / 3);
  expect(bounds).toEqual({ lower: near(lower), upper: near(upper) });
});

test("the lower bound is zero where alpha is Fisher's p", () => {
  expect(rateDifference({ sum: 4, size: 15 }, { sum: 11, size: 15 }, 0.013418864613101085).lower).toEqual(near(0));
});

test("Student's t, Welch's bounds and false discovery rates", () => {
  expect([studentCritical(0.05 / 300, 29), studentCritical(0.0166, 4.5), studentCritical(0.025, 200_000)]).toEqual(
    [4.067092912304062, 3.0327288573705626, 1.9599758459667684].map((value) => near(value, 6)),
  );
  expect(studentTail(-1.3, 7)).toEqual(near(0.8826160823038114));
  const singly = (...values) => groupedMean(values.map((sum) => ({ sum, size: 1 })));
  expect(meanDifference(singly(1.2, 3.4, 2.2, 5.1, 0.3), singly(4.4, 9.1, 6.3, 12.9, 7.7, 5, 8.8), 0.05)).toEqual({
    lower: near(2.7990297951565464),
    upper: near(7.806684490557738),
  });
  expect(falseDiscovery([0.04, 0.001, 0.03, 0.9, 0.012])).toEqual([0.05, 0.005, 0.05, 0.9, 0.03].map((q) => near(q)));
});

test("a lift is a regression's with a term for each stratum, with Mantel and Haenszel's error or the sandwich one", () => {
  const digits = (text) => [...text].map(Number);
  const strata = ["1101 010001", "100 00", "11110 110110101", "1 "].map((pair) => pair.split(" ").map(digits));
  expect(stratifiedLift(strata.map(([exposed, others]) => ({ exposed, others })))).toMatchObject({
    lift: near(0.2683438155136272),
    error: near(0.18638489878484377),
    exposed: 12,
    others: 17,
  });
  expect(stratifiedLift([{ exposed: [10, -20, 30], others: digits("01011011") }]).error).toEqual(
    near(11.864654972469312),
  );
});

test("a lift is ruled out at exactly the alpha at which its upper bound meets the limit", () => {
  const property = fc.property(
    fc.integer({ min: 30, max: 900 }),
    fc.integer({ min: 1, max: 50 }),
    fc.boolean(),
    (exposed, error, isRate) => {
      const lift = { lift: 0.01, error: error / 1000, exposed, others: 1000, base: 0.5 };
      expect(liftBelowP(lift, liftBounds(lift, 0.01, isRate).upper, isRate)).toEqual(near(0.01));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test("the step beyond a trend is that of least squares, and a straight line has none", () => {
  const days = (from, sums) => sums.map((sum, at) => ({ at: from + at, sum, size: 10 }));
  // The slope is (−0.1 − 0.15) / 2 a day, and the means are 0.8 and 1/6, three days apart.
  const { change, lower, upper } = stepBeyondTrend(days(0, [9, 8, 7]), days(3, [3, 2, 0]), 0.05);
  expect(change).toBeCloseTo(1 / 6 - 0.8 + 3 * 0.125, 12);
  expect([lower < change, upper > change]).toEqual([true, true]);
  expect(stepBeyondTrend(days(0, [9, 8, 7]), days(5, [4, 3, 2]), 0.05).change).toBeCloseTo(0, 12);
});
