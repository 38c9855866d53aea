import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { clopperPearson, mcnemarP } from "../../stats/binomial.ts";
import { bcaBounds } from "../../stats/bootstrap.ts";
import { gaffkeBounds, gaffkeP } from "../../stats/gaffke.ts";
import { meldedBounds } from "../../stats/melded.ts";
import { power } from "../../stats/power.ts";
import { signFlip } from "../../stats/sign-flip.ts";

const oracle = (name) => JSON.parse(readFileSync(new URL(`../fixtures/oracles/${name}.json`, import.meta.url), "utf8"));
const near = (actual, expected, tolerance, row) =>
  expect(Math.abs(actual - expected), `${actual} for ${JSON.stringify(row).slice(0, 200)}`).toBeLessThanOrEqual(
    tolerance,
  );

test("McNemar's p and the melded bounds equal R's and SciPy's", () => {
  const { cases, tolerance } = oracle("mcnemar");
  for (const row of cases) {
    near(mcnemarP(row.gained, row.lost), row.p, Math.max(1e-290, row.p * tolerance.p_relative), row);
    for (const { alpha, lower, upper } of row.bounds) {
      const bounds = meldedBounds(row.gained, row.lost, row.pairs, alpha);
      near(bounds.lower, lower, tolerance.bounds_absolute, row);
      near(bounds.upper, upper, tolerance.bounds_absolute, row);
    }
  }
});

test("Gaffke's p and bounds equal those from exact fractions", () => {
  for (const row of oracle("gaffke").cases) {
    const values = row.clusters.map(([pairs, gained, lost]) => (gained - lost) / pairs);
    const bounds = gaffkeBounds(values, -1, 1, 0.05);
    near(gaffkeP(values, -1), row.p, 1e-12, row);
    near(bounds.lower, row.lower, 1e-8, row);
    near(bounds.upper, row.upper, 1e-8, row);
  }
});

test("Clopper–Pearson bounds equal R's", () => {
  const { cases, tolerance } = oracle("clopper-pearson");
  for (const row of cases) {
    const bounds = clopperPearson(row.successes, row.trials, row.alpha);
    near(bounds.lower, row.lower, tolerance.absolute, row);
    near(bounds.upper, row.upper, tolerance.absolute, row);
  }
});

test("the sign-flip test and its bounds equal exact enumeration", () => {
  const { cases, tolerance } = oracle("cluster-sign-flip");
  for (const row of cases) {
    const result = signFlip(row.nets, row.sizes, row.alpha ?? 0.05);
    near(result.p, row.p, row.p * tolerance.p_relative, row);
    if (row.lower === undefined) continue;
    near(result.lower, row.lower, tolerance.bounds_absolute, row);
    near(result.upper, row.upper, tolerance.bounds_absolute, row);
  }
});

test("power equals trinomial enumeration", () => {
  const { cases, tolerance } = oracle("power");
  for (const row of cases) {
    const rule = { rule: "helps", min_effect: row.min_effect };
    near(power(rule, row.pairs, { gain: row.p_gain, loss: row.p_loss }, row.alpha), row.power, tolerance.absolute, row);
  }
});

test("BCa bounds equal SciPy's", () => {
  for (const row of oracle("bca").cases) {
    const ones = Float64Array.from(row.arm, () => 1);
    const units = {
      arm: Float64Array.from(row.arm),
      armPer: ones,
      baseline: Float64Array.from(row.baseline),
      baselinePer: ones,
    };
    const bounds = bcaBounds(units, ({ arm, armPer, baseline }) => (arm - baseline) / armPer, row.alpha, "oracle");
    near(bounds.lower, row.lower, row.tolerance, row);
    near(bounds.upper, row.upper, row.tolerance, row);
  }
});
