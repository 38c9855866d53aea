import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { analyze } from "../../analyze/analyze.ts";
import { readCaseList } from "../../analyze/read/read.ts";
import { command } from "./command.ts";
import { counts, helps, range } from "./results.ts";

const shared = process.env.LAB_TEST_SHARED;
const path = (name) => join(shared, "data", name);
const first = async (names, request = {}) => (await analyze(names.map(path), { ...helps, ...request })).comparisons[0];
const answers = (name) => JSON.parse(readFileSync(path(name), "utf8")).cases[0];

function expectFigures(found, { p, lower, upper }) {
  expect(found.p).toBeCloseTo(p, 12);
  expect(found.lower).toBeCloseTo(lower, 6);
  expect(found.upper).toBeCloseTo(upper, 6);
}

describe.skipIf(!shared)("real results (skipped without LAB_TEST_SHARED)", () => {
  const inspect = (start, a, b) => [`peer-logs/inspect/${start}baseline.${a}`, `peer-logs/inspect/${start}wide.${b}`];
  const controls = new Set(range(20, (at) => `c${String(at).padStart(3, "0")}`));

  test.each([
    ["eval", "eval"],
    ["json", "json"],
    ["eval", "json"],
  ])("Inspect AI, .%s against .%s", async (a, b) => {
    expect(await first(inspect("", a, b))).toMatchObject({ arm: "wide", pairs: 40, gained: 12, lost: 4 });
    const epochs = inspect("epochs-error-", a, b);
    expect(await first(epochs)).toMatchObject({ pairs: 80, gained: 24, lost: 10, clusters: 40, errors: { arm: 2 } });
    expect(counts(await first(epochs, { dropErrors: true }))).toEqual([78, 24, 8]);
    expect(counts(await first(epochs, { caseList: controls }))).toEqual([40, 0, 10]);
  });

  test("promptfoo", async () => {
    const file = ["peer-logs/promptfoo/results.json"];
    expect(counts(await first(file))).toEqual([40, 12, 5]);
    expect(counts(await first(file, { dropErrors: true }))).toEqual([39, 12, 4]);
    expect(counts(await first(file, { pass: ["right_rule"] }))).toEqual([20, 12, 0]);
    expect(counts(await first(file, { case: "id", caseList: controls, dropErrors: true }))).toEqual([19, 0, 4]);
  });

  test("SWE-bench Verified, in each of its forms", async () => {
    const truth = answers("swe-bench-verified/results.answers.json");
    const pair = (form) => ["sonnet-4", "sonnet-4-5"].map((name) => `swe-bench-verified/${name}.${form}.json`);
    for (const [files, request] of [
      [["swe-bench-verified/results.csv"], { baseline: "sonnet-4" }],
      [pair("per-instance"), {}],
      [pair("resolved"), { caseList: readCaseList(path("swe-bench-verified/instance_ids.txt")) }],
    ]) {
      const found = await first(files, request);
      expect(counts(found)).toEqual(counts(truth));
      expectFigures(found, truth);
      const clustered = await first(files, { ...request, cluster: "repo" });
      expect(clustered).toMatchObject({ clusters: 12, reason: "few-clusters" });
      // Gaffke's p, here and below, is from a separate program in Python.
      expect(clustered.p).toBeCloseTo(0.7584270773010583, 12);
    }
  });

  test("a second pair of SWE-bench entries, and their costs", async () => {
    const folder = "second-sets/swe-bench-verified";
    const truth = answers(`${folder}/results.answers.json`);
    const pair = (form) => ["gpt-5-mini", "gpt-5"].map((name) => `${folder}/${name}.${form}.json`);
    for (const [files, request] of [
      [[`${folder}/results.csv`], { baseline: "gpt-5-mini" }],
      [pair("per-instance"), {}],
      [pair("resolved"), { caseList: readCaseList(path(`${folder}/instance_ids.txt`)) }],
    ]) {
      const found = await first(files, request);
      expect(counts(found)).toEqual(counts(truth));
      // Two repositories, with a tenth of the instances, have over half of the gain.
      expect(found.withheld).toEqual({ verdict: "helps", guard: "groups-differ", column: "repo" });
      expect((await first(files, { ...request, independent: true })).verdict).toBe("helps");
      expectFigures(found, truth);
    }
    const cost = await first(pair("per-instance"), { pass: ["cost"], better: "lower" });
    const [baseline, arm] = pair("per-instance").map((name) =>
      Object.values(JSON.parse(readFileSync(path(name), "utf8"))).reduce((sum, one) => sum + one.cost / 500, 0),
    );
    expect(cost).toMatchObject({ verdict: "harms", pairs: 500 });
    expect(cost.effect).toBeCloseTo(baseline - arm, 9);
  });

  test("GSM8K's graded solutions", async () => {
    const lab = command({ r: readFileSync(path("public/gsm8k/example_model_solutions.jsonl")) });
    const { comparisons } = await lab.json("r --baseline 175b_finetuning");
    expect(comparisons.map(({ arm }) => arm)).toEqual(["6b_finetuning", "6b_verification", "175b_verification"]);
    expect(comparisons[2]).toMatchObject({ outcome: "is_correct", pairs: 200, gained: 52, lost: 7, verdict: "helps" });
  });

  test("HELM's statistics, beside themselves, since there is only one run", async () => {
    const stats = readFileSync(path("public/helm/per_instance_stats.json"));
    const lab = command({ a: stats, b: stats });
    const { arms } = await lab.json("a b");
    expect(arms[0]).toMatchObject({ format: "HELM", score: "exact_match", passed: 1, failed: 9, errors: 0 });
    expect((await lab.refusal("a")).code).toBe("one-arm");
  });

  test("tau-bench's A/A comparison helps in neither direction", async () => {
    const truth = answers("tau-bench/airline-aa.answers.json");
    const found = await first(["tau-bench/airline-aa.csv"], { baseline: truth.baseline });
    expect([...counts(found), found.clusters, found.verdict]).toEqual([...counts(truth), 50, "inconclusive"]);
    expect(found.p).toBeCloseTo(0.8025197095314905, 12);
    expect((await first(["tau-bench/airline-aa.csv"], { baseline: truth.arm })).verdict).toBe("inconclusive");
  });
});
