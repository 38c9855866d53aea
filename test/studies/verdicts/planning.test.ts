import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { detectableEffect, pairsNeeded, power } from "../../../stats/power.ts";
import { holds } from "../../../studies/verdicts/combine.ts";
import { dominantCluster } from "../../../studies/verdicts/dominance.ts";
import { futilityWatcher } from "../../../studies/verdicts/futility.ts";
import { canPass, casesToSettle } from "../../../studies/verdicts/planning.ts";
import { ask, clusters, helps, noHarm, question, some, table, threshold } from "./pairs.ts";

describe("power", () => {
  test.each([noHarm("0.3"), noHarm("0.1", { by: "estimate" }), helps("0")])(
    "is the chance of the verdict: %o",
    (rule) => {
      const factorial = (n) => (n < 2 ? 1 : n * factorial(n - 1));
      let chance = 0;
      for (let gained = 0; gained <= 12; gained++) {
        for (let lost = 0; gained + lost <= 12; lost++) {
          const ties = 12 - gained - lost;
          if (!holds(ask(rule, table(gained, lost, ties, 0), { ceilingImplied: true }).verdict)) continue;
          const ways = factorial(12) / factorial(gained) / factorial(lost) / factorial(ties);
          chance += ways * 0.3 ** gained * 0.1 ** lost * 0.6 ** ties;
        }
      }
      expect(power(rule, 12, { gain: 0.3, loss: 0.1 }, 0.05)).toBeCloseTo(chance, 10);
    },
  );

  test("the pairs needed are those from which power stays", () => {
    expect(pairsNeeded(helps(), { gain: 0.27, loss: 0.02 }, 0.05)).toBe(77);
    expect(power(helps(), 45, { gain: 0.27, loss: 0.02 }, 0.05)).toBeGreaterThan(0.8);
    expect(pairsNeeded(noHarm(), { gain: 0, loss: 0 }, 0.05)).toBe(29);
    const rates = { gain: 0.01, loss: 0.03 };
    const needed = pairsNeeded(noHarm(), rates, 0.05);
    expect(power(noHarm(), needed - 1, rates, 0.05)).toBeLessThan(0.8);
    for (let more = 0; more < 30; more++) expect(power(noHarm(), needed + more, rates, 0.05)).toBeGreaterThan(0.8);
  });

  test("no number is enough for an effect at the threshold", () => {
    expect(pairsNeeded(helps(), { gain: 0.22, loss: 0.02 }, 0.05)).toBeUndefined();
    expect(pairsNeeded(noHarm(), { gain: 0, loss: 0.1 }, 0.05)).toBeUndefined();
  });

  test("the approximation for many pairs has the power that it promises", () => {
    const rates = { gain: 0.11, loss: 0.1 };
    expect(power(helps("0"), pairsNeeded(helps("0"), rates, 0.05), rates, 0.05)).toBeCloseTo(0.8, 2);
  });

  test("the detectable effect is where power crosses its target", () => {
    const effect = detectableEffect(helps(), 72, 0.02, 0.05);
    expect(power(helps(), 72, { gain: 0.02 + effect, loss: 0.02 }, 0.05)).toBeCloseTo(0.8, 4);
    expect(detectableEffect(helps(), 4, 0.02, 0.05)).toBeUndefined();
  });
});

test.each([
  [helps(), 1, false, 5],
  [helps(), 2, false, 6],
  [noHarm(), 1, false, 4],
  [noHarm(), 1, true, 4],
  [threshold("at_least", "0.9"), 1, false, 29],
])("the least units that can pass do, and one fewer don't: %o, %i arms", (rule, arms, clustered, least) => {
  expect(canPass(rule, "binary", least, "0.05", arms)).toEqual({ possible: true, least });
  expect(canPass(rule, "binary", least - 1, "0.05", arms).possible).toBe(false);
  const perfect = (units) => clusters(units, (name) => table(clustered ? 2 : 1, 0, 0, 0, name));
  expect([least - 1, least].map((units) => holds(ask(rule, perfect(units), { arms, method: 2 }).verdict))).toEqual([
    false,
    true,
  ]);
});

test("no sample proves a rate of 100%", () => {
  expect(canPass(threshold("at_least", "1"), "binary", 1e6, "0.05", 1)).toEqual({ possible: false, least: undefined });
});

describe("cases to settle", () => {
  test.each([
    ["a gain", helps("0"), [3, 1, 3, 3]],
    ["a gain below the one asked", helps(), [2, 1, 3, 4]],
    ["ties", noHarm(), [0, 0, 5, 5]],
    ["a rate", threshold("at_least", "0.7"), [0, 0, 8, 2]],
  ])("that many more of the same do settle %s", (_, rule, counts) => {
    const open = ask(rule, table(...counts));
    const copies = Math.ceil(casesToSettle(open) / 10);
    const verdict = (times) => ask(rule, table(...counts.map((count) => count * times))).verdict;
    expect([verdict(Math.ceil(copies / 4)), verdict(copies) === "inconclusive"]).toEqual(["inconclusive", false]);
  });

  test("with clusters it counts clusters", () => {
    expect(
      casesToSettle(
        ask(
          helps(),
          clusters(3, (name) => table(10, 0, 0, 0, name)),
        ),
      ),
    ).toBe(5);
    expect(
      casesToSettle(
        ask(
          noHarm(),
          clusters(10, (name) => table(0, 0, 5, 5, name)),
        ),
      ),
    ).toBeGreaterThan(25);
  });

  test("none settle a settled question, a dead harness or an effect at the threshold", () => {
    for (const pairs of [table(9, 0, 5, 5), table(0, 0, 0, 9), table(2, 0, 4, 4)]) {
      expect(casesToSettle(ask(helps(), pairs))).toBeUndefined();
    }
  });
});

describe("futility", () => {
  const stopsAt = (pairs, rule = helps()) => pairs.findIndex(futilityWatcher(question(rule), pairs.length, false)) + 1;

  test("stops when the net gain falls behind, or the rule is out of reach", () => {
    expect(stopsAt(table(0, 0, 0, 72))).toBe(34);
    expect(stopsAt(table(0, 0, 0, 100))).toBe(41);
    expect(stopsAt(table(0, 0, 0, 20), helps("0"))).toBe(16);
  });

  test("never stops for faults, after the last pair, or where it is not sound", () => {
    expect(stopsAt(some(72, null, 0))).toBe(0);
    expect(stopsAt(table(4, 0, 0, 1))).toBe(0);
    expect(futilityWatcher(question(noHarm()), 72, false)).toBeUndefined();
    expect(futilityWatcher(question(helps()), 72, true)).toBeUndefined();
    expect(futilityWatcher(question(helps(), { scale: "numeric" }), 72, false)).toBeUndefined();
  });

  test("at a min_effect of 0, a short study that would help is never stopped as out of reach", () => {
    const pairs = fc.array(fc.constantFrom(...table(3, 0, 1, 1)), { minLength: 5, maxLength: 14 });
    fc.assert(
      fc.property(pairs, (drawn) => {
        expect(stopsAt(drawn, helps("0")) > 0 && ask(helps("0"), drawn).verdict === "helps").toBe(false);
      }),
      { seed: 1, numRuns: 50 },
    );
  });
});

describe("a dominant cluster", () => {
  const even = clusters(8, (name) => table(1, 0, 4, 5, name));

  test("is the one with most of the effect, or else much of the data", () => {
    const byEffect = dominantCluster(question(helps()), [...even, ...table(12, 0, 0, 0, "odd")]);
    expect(byEffect).toMatchObject({ cluster: "odd", of: "effect", share: 0.6, without: { clusters: 8, gained: 8 } });
    const byPairs = dominantCluster(question(helps()), [...even, ...table(0, 0, 40, 40, "big")]);
    expect(byPairs).toMatchObject({ cluster: "big", of: "pairs", share: 0.5, without: { pairs: 80 } });
  });

  test("is not found among equals, in noise, or without clusters", () => {
    const noise = clusters(8, (name, index) => table(Number(index === 0), 0, 4, 5, name));
    for (const pairs of [even, noise, table(9, 0, 1, 1), []])
      expect(dominantCluster(question(helps()), pairs)).toBeUndefined();
  });
});
