import fc from "fast-check";
import { expect, test } from "vitest";
import { seeded, shuffled } from "../../stats/random.ts";
import { allocate, ranked } from "../../stats/thompson.ts";

const counts = {
  weak: { successes: 10, trials: 100 },
  best: { successes: 60, trials: 100 },
  close: { successes: 55, trials: 100 },
};

// Records are replayed through these: a change here would make old studies fail to verify.
test("the seeded sequences never change", () => {
  const random = seeded("lab");
  expect([random(), random(), random()]).toMatchInlineSnapshot(`
    [
      0.26135072484612465,
      0.2583777201361954,
      0.5213474687188864,
    ]
  `);
  expect(shuffled([..."abcdefghij"], seeded("lab")).join("")).toMatchInlineSnapshot(`"aifhdgbejc"`);
  expect(allocate({ ...counts, fresh: { successes: 3, trials: 8 } }, 12, "lab").join(" ")).toMatchInlineSnapshot(
    `"fresh fresh close best close best best close close close best close"`,
  );
});

test("a shuffle keeps its input, and draws every order as often", () => {
  const items = Object.freeze(["a", "b", "c"]);
  const orders = {};
  for (let seed = 0; seed < 6000; seed++) {
    const order = shuffled(items, seeded(String(seed))).join("");
    orders[order] = (orders[order] ?? 0) + 1;
  }
  expect(Object.keys(orders)).toHaveLength(6);
  for (const count of Object.values(orders)) expect(Math.abs(count - 1000)).toBeLessThan(100);
});

test("a screen shares its trials between the leader and its rival", () => {
  const arms = allocate(counts, 400, "seed");
  expect(arms).not.toContain("weak");
  expect(arms.filter((arm) => arm === "close").length).toBeGreaterThan(150);
});

test("an allocation does not depend on the order of the arms, and tries new arms first", () => {
  fc.assert(
    fc.property(fc.string(), (seed) => {
      const all = { ...counts, fresh: { successes: 0, trials: 7 } };
      const reversed = Object.fromEntries(Object.entries(all).reverse());
      expect(allocate(reversed, 8, seed)).toEqual(allocate(all, 8, seed));
      expect(allocate(all, 8, seed).slice(0, 3)).toEqual(["fresh", "fresh", "fresh"]);
    }),
    { seed: 1, numRuns: 20 },
  );
  expect(allocate({ only: counts.best }, 2, "")).toEqual(["only", "only"]);
});

test("one lucky trial does not outrank a hundred good ones", () => {
  expect(ranked({ ...counts, lucky: { successes: 1, trials: 1 } })).toEqual(["best", "close", "lucky", "weak"]);
});
