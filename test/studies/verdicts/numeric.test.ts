import { expect, test } from "vitest";
import { ask, clusters, helps, noHarm, some, threshold, word } from "./pairs.ts";

const numeric = { scale: "numeric" };
const cost = { scale: "ratio", better: "lower" };
const varied = (count, change) =>
  clusters(count, (_, index) => some(1, 1 + index / 10, 1 + index / 10 + change(index)));

test("a mean difference is compared free of rounding error", () => {
  expect(ask(helps("0.2"), some(6, 0.1, 0.3), numeric)).toMatchObject({ effect: 0.2, p: 1 / 64, verdict: "helps" });
});

test("p counts the sign patterns, ties included, whether or not the values are whole", () => {
  const pairs = (unit) => [1, 2, -3, 4, 5, 6].flatMap((change) => some(1, 7 * unit, (7 + change) * unit));
  for (const unit of [1, 0.1]) expect(ask(helps("0"), pairs(unit), numeric).p).toBe(5 / 64);
});

test("a sampled comparison is the same for the same seed", () => {
  const pairs = varied(30, (index) => Math.sin(index) + 0.3);
  const found = ask(helps("0"), pairs, numeric);
  expect(ask(helps("0"), pairs, numeric)).toEqual(found);
  expect(ask(helps("0"), pairs, { ...numeric, seed: "other" }).lower).not.toBe(found.lower);
  expect(found.verdict).toBe("helps");
});

test("a crash or a missing number is the worst value seen in either arm", () => {
  const pairs = [...some(1, 9, 2), ...some(1, 3, "crashed"), ...some(1, 3, "missing"), ...some(1, 3, Number.NaN)];
  expect(ask(helps("0"), pairs, numeric)).toMatchObject({ means: { arm: 2 }, imputed: { baseline: 0, arm: 3 } });
  expect(ask(helps("0"), pairs, { ...numeric, better: "lower" }).means.arm).toBe(29 / 4);
  const ratios = [...some(1, { value: 5, per: 1 }, { value: 1, per: 2 }), ...some(1, { value: 2, per: 3 }, "crashed")];
  expect(ask(helps("0"), ratios, cost).means.arm).toBe((1 + 5) / (2 + 1));
});

test("crashes can't hide behind a value that never varies", () => {
  const rule = noHarm("0.5", { by: "estimate", at_ceiling: "pass" });
  expect(word(rule, [...some(50, 1, 1), ...some(50, 1, "crashed")], numeric)).toBe("floor");
  expect(word(threshold("at_most", "5", "estimate"), some(9, undefined, "missing"), numeric)).toBe("floor");
  expect(word(rule, some(50, 1, 1), numeric)).toBe("no-harm");
  expect(word(helps("0"), [...some(30, "crashed", 2), ...some(2, 1, 2)], numeric)).toBe("baseline-crashed");
});

test("an arm that often gives no number is not harmless for taking the worst one seen", () => {
  const pairs = (missing) => [...some(20, 100, 101), ...some(20 - missing, 101, 100), ...some(missing, 101, "missing")];
  for (const [rule, passed] of [
    [noHarm("30"), "no-harm"],
    [threshold("at_least", "70"), "meets"],
  ]) {
    expect([2, 3, 20].map((missing) => word(rule, pairs(missing), numeric))).toEqual([
      passed,
      "arm-crashed",
      "arm-crashed",
    ]);
  }
});

test("few or tied pairs prove nothing, and enough of them do", () => {
  expect(
    ask(
      helps("0"),
      varied(4, () => -1),
      numeric,
    ),
  ).toMatchObject({ lower: null, upper: null, reason: "underpowered" });
  const tied = (count) => clusters(count, (_, index) => some(1, index % 2, index % 2));
  expect([10, 40].map((count) => word(noHarm("0.1"), tied(count), numeric))).toEqual(["underpowered", "no-harm"]);
  expect([10, 40].map((count) => word(helps("0.1"), tied(count), numeric))).toEqual(["underpowered", "does-not-help"]);
  const perfect = (count) => word(threshold("at_least", "0.9"), some(count, undefined, 1), numeric);
  expect([10, 40].map(perfect)).toEqual(["underpowered", "meets"]);
});

test("the cautious bound is on the side of harm when lower is better", () => {
  const pairs = varied(12, () => 0);
  const higher = ask(noHarm("0.1"), pairs, numeric);
  expect(higher.lower).toBeLessThan(-0.3);
  expect(ask(noHarm("0.1"), pairs, { ...numeric, better: "lower" }).lower).toBeCloseTo(higher.lower, 9);
});

test("a ratio is of the sums, and has no verdict without a denominator", () => {
  const pairs = [
    ...some(8, { value: 2, per: 0 }, { value: 2, per: 1 }),
    ...some(8, { value: 2, per: 1 }, { value: 2, per: 1 }),
  ];
  expect(ask(helps("1"), pairs, cost)).toMatchObject({
    means: { baseline: 4, arm: 2 },
    effect: 2,
    gained: 8,
    p: 1 / 256,
    verdict: "helps",
  });
  expect(ask(helps("1"), pairs.slice(0, 8), cost)).toMatchObject({
    means: { baseline: null },
    lower: null,
    verdict: "inconclusive",
  });
});

test("clusters are the units", () => {
  const pairs = clusters(3, (name, index) => some(10, index, index + 1.5, name));
  expect(ask(helps("0"), pairs, numeric)).toMatchObject({ clusters: 3, p: 0.125, effect: 1.5, lower: null });
});
