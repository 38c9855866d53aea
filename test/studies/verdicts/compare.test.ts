import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { armVerdict, best, holds } from "../../../studies/verdicts/combine.ts";
import { ask, clusters, helps, noHarm, some, table, threshold, word } from "./pairs.ts";

test("a comparison has its counts, effect, p and bounds", () => {
  expect(ask(helps("0"), table(12, 0, 1, 59))).toMatchObject({
    pairs: 72,
    gained: 12,
    lost: 0,
    void: 0,
    means: { baseline: 1 / 72, arm: 13 / 72 },
    effect: 12 / 72,
    p: 2 ** -12,
    lower: expect.closeTo(0.0721876, 6),
    upper: expect.closeTo(0.2560062, 6),
    verdict: "helps",
  });
  expect(ask(helps("0"), table(600, 500, 0, 0)).p).toBeCloseTo(0.00140977, 7);
});

describe("rules", () => {
  const estimate = { by: "estimate" };
  test.each([
    ["24/40 − 16/40 meets 0.20", "helps", helps(), table(8, 0, 16, 16)],
    ["but not a hair more", "size-unsettled", helps("0.20000000000000000001"), table(8, 0, 16, 16)],
    ["a sure loss", "harms", helps(), table(0, 8, 8, 4)],
    ["a sure but small gain", "too-small", helps(), table(10, 0, 90, 100)],
    ["nothing ever passes", "floor", helps(), table(0, 0, 0, 72)],
    ["too little room", "ceiling", helps(), table(2, 1, 60, 9)],
    ["no room", "ceiling", helps("0"), table(0, 1, 20, 0)],
    ["the gain is excluded", "does-not-help", helps(), table(2, 2, 30, 38)],
    ["two points are excluded", "does-not-help", helps("0"), table(0, 0, 100, 100)],
    ["four gains", "underpowered", helps(), table(4, 0, 3, 3)],
    ["29 ties", "no-harm", noHarm(), table(0, 0, 15, 14)],
    ["28 ties", "underpowered", noHarm(), table(0, 0, 14, 14)],
    ["worse, within the margin", "no-harm", noHarm(), table(0, 6, 100, 100)],
    ["worse, perhaps beyond it", "harms", noHarm(), table(0, 6, 20, 20)],
    ["the estimate at the margin", "no-harm", noHarm("0.1", estimate), table(0, 1, 5, 4)],
    ["a margin of zero", "underpowered", noHarm("0", estimate), table(0, 1, 5, 4)],
    ["no-harm on the floor", "floor", noHarm("0.1", { at_ceiling: "pass" }), table(0, 0, 0, 72)],
    ["95% pass in both", "ceiling", noHarm(), table(0, 0, 95, 5)],
    ["94% pass in both", "no-harm", noHarm(), table(0, 0, 94, 6)],
    ["29 of 29", "meets", threshold("at_least", "0.9"), some(29, undefined, 1)],
    ["28 of 28", "underpowered", threshold("at_least", "0.9"), some(28, undefined, 1)],
    ["9 of 10, by estimate", "meets", threshold("at_least", "0.9", "estimate"), table(9, 1, 0, 0)],
    ["8 of 10", "misses", threshold("at_least", "0.9"), table(8, 2, 0, 0)],
    ["0 of 29", "meets", threshold("at_most", "0.1"), some(29, undefined, 0)],
    ["crashes, at most", "misses", threshold("at_most", "0.1"), some(29, undefined, "crashed")],
    ["crashes, at least", "misses", threshold("at_least", "0.1"), some(29, undefined, "crashed")],
  ])("%s: %s", (_, expected, rule, pairs) => expect(word(rule, pairs)).toBe(expected));

  test("a p that ties with alpha over the arms is not under it", () => {
    const tied = ask(helps(), table(5, 0, 0, 0), { alpha: "0.09375", arms: 3 });
    expect(tied).toMatchObject({ p: 1 / 32, alpha: 1 / 32, reason: "underpowered" });
    expect(tied.lower).toBeLessThanOrEqual(0);
    expect(word(helps(), table(5, 0, 0, 0), { alpha: "0.09376", arms: 3 })).toBe("helps");
  });

  test("where lower is better, a no is the gain and a crash is a yes", () => {
    const found = ask(helps(), [...some(9, 1, 0), ...some(1, 0, "crashed")], { better: "lower" });
    expect(found).toMatchObject({ gained: 9, lost: 1, effect: 0.8, means: { baseline: 0.9, arm: 0.1 } });
  });

  test("a threshold counts gains against a baseline, if there is one", () => {
    const rule = threshold("at_least", "0.5");
    expect(ask(rule, table(3, 1, 4, 2))).toMatchObject({ gained: 3, lost: 1, effect: 0.7, p: null });
    expect(ask(rule, some(3, undefined, 1))).toMatchObject({ gained: 0, means: { baseline: null, arm: 1 } });
  });

  test("a stopped comparison has no p, wider bounds, and never helps", () => {
    const pairs = table(20, 0, 5, 5);
    const { lower, upper } = ask(helps(), pairs, { alpha: "0.0125" });
    const stopped = ask(helps(), pairs, { stopped: true });
    expect(stopped).toMatchObject({ p: null, stopped: true, lower, upper, verdict: "inconclusive" });
  });
});

describe("guards", () => {
  test("the ceiling can be waived, and the waiver is noted", () => {
    const waived = { verdict: "no-harm", ceiling_waived: true };
    expect(ask(noHarm("0.1", { at_ceiling: "pass" }), table(0, 0, 40, 0))).toMatchObject(waived);
    expect(ask(noHarm(), table(0, 0, 40, 0), { ceilingImplied: true })).toMatchObject(waived);
  });

  test("an arm's crashes are losses; the baseline's are not the arm's gains", () => {
    const crashing = [...some(8, 1, "crashed"), ...table(0, 0, 8, 4)];
    expect(ask(helps(), crashing)).toMatchObject({ pairs: 20, lost: 8, effect: -0.4, verdict: "harms" });
    for (const rule of [helps(), noHarm(), noHarm("0.1", { at_ceiling: "pass" })]) {
      for (const count of [3, 40]) expect(word(rule, some(count, "crashed", 1))).toBe("baseline-crashed");
    }
    expect(word(helps(), [...some(2, "crashed", 1), ...table(4, 0, 5, 5)])).toBe("baseline-crashed");
    expect(word(helps(), [...some(2, "crashed", 1), ...table(9, 0, 5, 5)])).toBe("helps");
  });

  test("void pairs matter only if they could change the verdict", () => {
    expect(word(helps(), [...table(6, 0, 5, 5), ...some(2, 1, null)])).toBe("void-pairs");
    expect(word(helps(), [...table(4, 0, 5, 5), ...some(2, null, 1)])).toBe("void-pairs");
    expect(ask(helps(), [...table(15, 0, 5, 5), ...some(2, null, 0)])).toMatchObject({
      pairs: 25,
      void: 2,
      verdict: "helps",
    });
  });

  test("an inactive change leaves only a gain or a harm standing", () => {
    const words = [table(9, 0, 5, 5), table(0, 9, 5, 5), table(2, 2, 30, 38)].map((pairs) =>
      word(helps(), pairs, { inactive: true }),
    );
    expect(words).toEqual(["helps", "harms", "inactive"]);
    expect(word(noHarm("0.1"), table(0, 0, 20, 20), { inactive: true })).toBe("inactive");
  });

  test("no usable pair settles nothing, on any scale", () => {
    for (const scale of ["binary", "numeric", "ratio"]) {
      for (const rule of [helps("0"), noHarm("1", { by: "estimate" }), threshold("at_most", "1", "estimate")]) {
        expect(word(rule, some(3, null, null), { scale })).toBe("void-pairs");
        const empty = ask(rule, [], { scale });
        expect(empty.verdict).toBe("inconclusive");
        expect(JSON.parse(JSON.stringify(empty))).toEqual(empty);
      }
    }
  });

  test("crashes and faults never make a rule hold that otherwise would not", () => {
    const side = fc.constantFrom(0, 1, 1, "crashed", null);
    const groups = fc.array(fc.tuple(fc.nat(12), side, side), { maxLength: 5 });
    const rules = fc.constantFrom(helps("0"), noHarm("0.3"), threshold("at_least", "0.5"));
    fc.assert(
      fc.property(groups, rules, (drawn, rule) => {
        const extra = table(8, 0, 4, 4);
        const found = ask(rule, [...extra, ...drawn.flatMap((group) => some(...group))]);
        const worst = drawn.flatMap(([count, baseline, arm]) =>
          baseline === null || arm === null
            ? some(count, 1, 0)
            : some(count, baseline === 0 ? 0 : 1, Number(arm === 1)),
        );
        expect(holds(found.verdict) && !holds(ask(rule, [...extra, ...worst]).verdict)).toBe(false);
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});

describe("clusters", () => {
  test("three cases with ten repeats are three units", () => {
    const found = ask(
      helps(),
      clusters(3, (name) => table(10, 0, 0, 0, name)),
    );
    expect(found).toMatchObject({ pairs: 30, clusters: 3, p: 0.125, lower: -1, upper: 1, reason: "underpowered" });
  });

  test("clusters of one pair are independent pairs", () => {
    const single = table(6, 1, 5, 5).map((pair, index) => ({ ...pair, cluster: String(index) }));
    expect(ask(helps(), single)).toEqual({ ...ask(helps(), table(6, 1, 5, 5)), clusters: 17 });
  });

  test("a few clusters that tie exclude neither rare harm nor rare gain", () => {
    const tied = (count) => clusters(count, (name) => table(0, 0, 5, 5, name));
    expect([6, 28, 29].map((count) => word(noHarm(), tied(count)))).toEqual([
      "underpowered",
      "underpowered",
      "no-harm",
    ]);
    expect(ask(helps(), tied(6))).toMatchObject({ reason: "underpowered", upper_if_rare: expect.closeTo(0.393, 3) });
    expect(word(helps(), tied(14))).toBe("does-not-help");
  });

  test("repeats don't help to meet a threshold", () => {
    const passes = (count) => clusters(count, (name) => some(10, undefined, 1, name));
    expect([28, 29].map((count) => word(threshold("at_least", "0.9"), passes(count)))).toEqual([
      "underpowered",
      "meets",
    ]);
  });
});

test("an arm gets its strongest verdict only if all its rules hold", () => {
  const of = (...words) => armVerdict(words.map((verdict) => ({ verdict })));
  expect([of("no-harm", "helps"), of("helps", "inconclusive"), of("too-small", "harms"), of()]).toEqual([
    "helps",
    "inconclusive",
    "harms",
    "inconclusive",
  ]);
  expect(best(["harms", "meets", "inconclusive"])).toBe("meets");
});
