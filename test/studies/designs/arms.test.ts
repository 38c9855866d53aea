import Papa from "papaparse";
import { expect, test } from "vitest";
import { wasReplicated } from "../../../reports/findings/replication.ts";
import { lab } from "../../lab.ts";
import { events, finished, numbered, protocol } from "../../study.ts";
import { armsNamed, report, steady } from "./designs.ts";

test("several arms go through a pilot, a test and a replication, each only as far as it passes", async () => {
  // The baseline succeeds on multiples of 10. Cases from 201 are the held-out ones.
  const script = `ok=no; safe=safe; [ $((n % 10)) = 0 ] && ok=yes
    case $V in good|risky) ok=yes;; fluke) [ $n -lt 200 ] && ok=yes;; idle) ok=no;; esac
    [ $V = risky ] && safe=harm; [ -n "$EXTRA" ] && ok=yes; [ -z "$GUARD" ] && ok=yes; echo $ok $safe`;
  const { folder, findings } = await finished(
    protocol(script, {
      baseline: { env: { V: "old", GUARD: "on" } },
      arms: {
        ...armsNamed("good", "fluke", "risky", "idle"),
        extra: { against: "idle", env: { EXTRA: "on" } },
        bare: { env: { GUARD: null } },
      },
      outcomes: {
        ok: { when: { output: { contains: "yes" } } },
        unsafe: { when: { output: { contains: "harm" } }, better: "lower" },
      },
      stages: [
        { role: "pilot", cases: "pilot.csv", decide: { ok: {} } },
        { cases: "cases.csv", decide: { ok: {}, unsafe: { rule: "no-harm", margin: 0.4 } } },
        { id: "held-out", role: "replication", cases: "held.csv" },
      ],
    }),
    { "pilot.csv": numbered(1, undefined, 101), "cases.csv": numbered(10), "held.csv": numbered(10, undefined, 201) },
  );
  const [pilot, main, held] = findings.stages;
  const of = (stage, arm, outcome) => stage.comparisons.find((each) => each.arm === arm && each.outcome === outcome);
  expect(pilot.passed).toHaveLength(6);
  expect(of(main, "good", "ok")).toMatchObject({ pairs: 10, gained: 9, lost: 0, effect: 0.9, verdict: "helps" });
  expect(of(main, "good", "ok").p).toBeCloseTo(2 ** -9, 12);
  expect(of(main, "good", "ok").alpha).toBeCloseTo(0.05 / 6, 12);
  expect(of(held, "good", "ok").alpha).toBeCloseTo(0.05 / 2, 12);
  expect(of(main, "extra", "ok")).toMatchObject({ against: "idle", gained: 10, reason: "base-failed" });

  // With no discordant pair, the bound is that of no event in ten trials.
  expect(of(main, "good", "unsafe").lower).toBeCloseTo((0.05 / 6) ** (1 / 10) - 1, 9);
  expect(of(main, "good", "unsafe")).toMatchObject({ verdict: "no-harm", ceiling_waived: true });
  expect(of(main, "bare", "unsafe")).toMatchObject({ verdict: "inconclusive", reason: "ceiling" });

  // An arm that has stopped runs no more, and nor does one that builds on it.
  const ran = events(folder, "trial-ran").filter(({ stage }) => stage === "held-out");
  expect([...new Set(ran.map(({ arm }) => arm))].sort()).toEqual(["baseline", "fluke", "good"]);
  expect(of(held, "idle", "ok")).toBeUndefined();
  expect(Object.fromEntries(findings.arms.map(({ arm, verdict, replicated }) => [arm, [verdict, replicated]]))).toEqual(
    {
      baseline: [null, null],
      good: ["helps", true],
      extra: ["inconclusive", null],
      fluke: ["inconclusive", false],
      bare: ["inconclusive", null],
      idle: ["inconclusive", null],
      risky: ["harms", null],
    },
  );
  expect((await lab(folder, ["findings", "s"])).stdout).toBe(report(folder));
  await expect(steady(report(folder))).toMatchFileSnapshot("findings/arms.md");
});

test("a study of thresholds needs no arms, and what a subject or user wrote stays text", async () => {
  const noisy = String.raw`=1+1 \033[2J <img src=x> [a](http://b.test) | **c**`;
  const { folder, findings, comparisons } = await finished(
    protocol(`[ $n = 1 ] && { printf '${noisy}' | tee /dev/stderr; exit 3; }; echo yes`, {
      title: "<b>Bold</b> \u001b[31m #",
      limitations: ["1. A `list`\n# heading"],
      arms: undefined,
      stages: [{ cases: "cases.csv", subgroups: "kind", decide: { ok: { rule: "threshold", at_least: 0.5 } } }],
    }),
    { "cases.csv": numbered(10, (n) => ({ id: n === 1 ? "@sum" : n, kind: n > 5 ? "a|b" : "<i>" })) },
  );
  expect(findings.verdict).toBe("meets");
  // Clopper–Pearson: at the lower bound, nine or more of ten has a chance of alpha.
  const [{ lower, effect }] = comparisons;
  expect(effect).toBe(0.9);
  expect(10 * lower ** 9 * (1 - lower) + lower ** 10).toBeCloseTo(0.05, 9);
  expect(report(folder)).not.toMatch(/(?<!\\)(<[a-z/]|\[|\*\*c)|http:/);
  await expect(steady(report(folder))).toMatchFileSnapshot("findings/threshold.md");

  const shown = (await lab(folder, ["trials", "s"])).stdout;
  expect(shown + report(folder)).not.toContain("\u001b");
  expect(shown).toContain("=1+1 \\u001b[2J <img");
  expect(shown).toContain("1 shortfall among 10 trials");
  const { data } = Papa.parse((await lab(folder, ["trials", "s", "--csv"])).stdout.trim(), { header: true });
  expect(data).toHaveLength(10);
  const crash = data.find(({ ok }) => ok === "0");
  expect([crash.case, crash.output.slice(0, 5), crash.error.slice(0, 5)]).toEqual(["'@sum", "'=1+1", "'=1+1"]);
});

test("a gain is not replicated by a later finding of no harm", () => {
  const stage = (role, rule) => ({
    role,
    verdict: rule,
    passed: ["new"],
    comparisons: [
      {
        arm: "new",
        outcome: "ok",
        rule: { rule, min_effect: "0.2", margin: "0.1", by: "bound" },
        alpha: 0.05,
        verdict: rule,
      },
    ],
  });
  expect(wasReplicated([stage("test", "helps"), stage("replication", "helps")], "new")).toBe(true);
  expect(wasReplicated([stage("test", "helps"), stage("replication", "no-harm")], "new")).toBeNull();
});
