import { expect } from "vitest";
import { gaffkeP } from "../../../stats/index.ts";
import { longTest } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { settings } from "../../models/studies.ts";
import { events, finished, numbered, protocol } from "../../study.ts";
import { report, sum, upTo } from "./designs.ts";

longTest(
  "numbers, rankings and ratios have the means that a hand gives, and a crash takes the worst value",
  async () => {
    // The new arm ranks better and flags even cases only, where the old flags all. It crashes on case 12.
    const script = `[ $V = new -a $n = 12 ] && exit 1
    if [ $V = new ]; then s=$((2 * n)); l='"a","x","b"'; f=$((1 - n % 2)); else s=$n; l='"x","y","a"'; f=1; fi
    echo $((s + 100)) > size; printf '{"score":%s,"list":[%s],"flag":%s}' $s $l $f`;
    const ranking = (kind, at) => ({ value: { [kind]: "{{relevant}}", json: "list", at } });
    const flagged = { when: { output: { json: "flag", equals: "1" } } };
    const decided = ["score", "size", "recall", "mrr", "ndcg", "precision"];
    const { folder, findings, comparisons } = await finished(
      protocol(script, {
        outcomes: {
          score: { value: { json: "score" } },
          size: { value: { ask: "cat size" }, better: "lower" },
          recall: ranking("recall", 2),
          mrr: ranking("mrr"),
          ndcg: ranking("ndcg", 3),
          flagged,
          right: { ...flagged, where: { kind: "even" } },
          precision: { value: { outcome: "right" }, per: { outcome: "flagged" } },
        },
        stages: [{ cases: "cases.csv", decide: Object.fromEntries(decided.map((name) => [name, {}])) }],
      }),
      { "cases.csv": numbered(12, (n) => ({ relevant: "a;b", kind: n % 2 ? "odd" : "even" })) },
    );
    const of = Object.fromEntries(comparisons.map((each) => [each.outcome, each]));
    const expectMeans = (outcome, baseline, arm) => {
      expect(of[outcome].means.baseline, outcome).toBeCloseTo(baseline, 10);
      expect(of[outcome].means.arm, outcome).toBeCloseTo(arm, 10);
    };
    const doubled = 2 * sum(upTo(11));
    expectMeans("score", 6.5, (doubled + 1) / 12);
    expectMeans("size", 106.5, 100 + (doubled + 22) / 12);
    expectMeans("recall", 0, (11 * 0.5) / 12);
    expectMeans("mrr", 1 / 3, (11 + 1 / 3) / 12);
    const ideal = 1 + 1 / Math.log2(3);
    expectMeans("ndcg", 0.5 / ideal, (11 * 1.5 + 0.5) / 12 / ideal);
    // The crash counts as a wrong flag.
    expectMeans("precision", 6 / 12, 5 / 6);
    expect(of.score).toMatchObject({ gained: 11, lost: 1, imputed: { baseline: 0, arm: 1 } });
    expect(of.score.p).toBeCloseTo(gaffkeP([...upTo(11), -11], 1 - 12), 12);
    // A ranking is known to lie between 0 and 1, so its claim leaves nothing out.
    expect(of.mrr).toMatchObject({ p: expect.closeTo(0.6 ** 11, 12), units: { least: -1 } });
    expect([of.mrr.covers_one_in, of.score.covers_one_in]).toEqual([undefined, 4]);
    expect(of.size.effect).toBeCloseTo(6.5 - (doubled + 22) / 12, 9);
    expect(of.score.lower).toBeLessThan(of.score.effect);
    expect(of.score.upper).toBeGreaterThan(of.score.effect);
    expect(findings.verdict).toBe("harms");
    // One crash in twelve is too many for any number to vouch for the arm.
    expect(of.mrr.reason).toBe("arm-crashed");
    expect(findings.answer.split("\n")[0]).toBe('"new" is worse than the baseline on size.');
    expect(report(folder)).toContain("1 trial crashed or gave no number, and took the worst value seen");
  },
);

longTest("an arm is not faster for running out of time", async () => {
  const { folder, comparisons } = await finished(
    protocol("[ $V = new -a $n = 1 ] && sleep 600; true", {
      baseline: { limits: { seconds: 2 } },
      outcomes: { time: { value: "seconds" } },
    }),
  );
  const runs = events(folder, "trial-ran").filter(({ arm }) => arm === "new");
  expect(runs.find((each) => each.case === "1").stop).toBe("out-of-time");
  expect(comparisons[0].means.arm).toBeGreaterThanOrEqual(sum(runs.map(({ seconds }) => seconds)) / 8 - 1e-9);
});

longTest("a list that can't be read is no bad ranking, and tokens that were estimated are disclosed", async () => {
  const { url } = await modelServer(({ prompt }) =>
    prompt.startsWith("old") ? '["x", "a"]' : { text: '[{ "id": "a" }]', usage: null },
  );
  const { findings } = await finished(
    {
      id: "s",
      baseline: { model: "small", prompt: "old {{input}}" },
      arms: { new: { prompt: "new {{input}}" } },
      outcomes: { rank: { value: { mrr: "{{relevant}}" } }, used: { value: "tokens" } },
      stages: [{ cases: "cases.csv" }],
    },
    { "lab.yaml": settings(url), "cases.csv": numbered(6, () => ({ relevant: "a" })) },
  );
  expect(findings.stages[0].comparisons[0]).toMatchObject({ outcome: "rank", verdict: "inconclusive" });
  expect(findings.warnings).toEqual([
    expect.stringContaining('6 of 6 trials of "new" printed nothing that rank could read'),
    expect.stringContaining('counted no tokens in 6 of 6 trials of "new"'),
  ]);
});
