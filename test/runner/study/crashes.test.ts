import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { kinds, lab, longTest, root } from "../../lab.ts";
import { events, finished, json, numbered, protocol, registered, withoutBubblewrap } from "../../study.ts";

longTest("a crash is a loss with its stop reason, and what a subject prints makes no fault", async () => {
  const script = `if [ $n -le 8 ]; then case $V in new) kill -9 $$;; limited) echo 429 rate limit >&2; exit 1;; esac; fi
    if [ $n -le 16 ]; then echo yes; else echo no; fi`;
  const arms = { new: { env: { V: "new" } }, limited: { env: { V: "limited" } } };
  const { folder, findings, comparisons } = await finished(protocol(script, { arms }), { "cases.csv": numbered(20) });
  const lost = { pairs: 20, gained: 0, lost: 8, void: 0, effect: -0.4, verdict: "harms" };
  expect(comparisons).toMatchObject([lost, lost]);
  const stops = (name) => findings.stages[0].arms.find(({ arm }) => arm === name).stops;
  expect(stops("new")).toContainEqual(expect.objectContaining({ stop: "crashed (signal SIGKILL)", count: 8 }));
  expect(stops("limited")).toContainEqual({ stop: "crashed (exit status 1)", count: 8, error: "429 rate limit" });
  expect(events(folder, "trial-ran")).toHaveLength(60);
  expect(events(folder, "trial-faulted")).toEqual([]);
});

longTest("a baseline that always crashes makes no arm look good", async () => {
  const { folder, findings, comparisons } = await finished(
    protocol(`[ $V = new ] || { echo no module named agent >&2; exit 1; }; echo yes`),
  );
  expect(findings.verdict).toBe("inconclusive");
  expect(comparisons[0]).toMatchObject({ gained: 8, reason: "baseline-crashed" });
  expect(readFileSync(join(folder, "studies/s/findings.md"), "utf8")).toContain("no module named agent");
});

longTest("a dead harness is at the floor, and is not called harmless", async () => {
  const example = parse(readFileSync(join(root, "examples/demo/stated-rules.yaml"), "utf8"));
  const kinds = (n) => ({ kind: n % 2 ? "rule" : "control" });
  const { findings, comparisons } = await finished(
    { ...example, id: "s", baseline: { run: "true", env: example.baseline.env } },
    { "cases.csv": numbered(12, kinds), "held-out.csv": numbered(12, kinds, 13) },
  );
  expect(findings.verdict).toBe("inconclusive");
  expect(comparisons).toMatchObject([
    { outcome: "caught", verdict: "inconclusive", reason: "floor" },
    { outcome: "false_write", verdict: "inconclusive" },
  ]);
  expect(findings.stages_not_run).toEqual(["held-out"]);
});

longTest.each([
  ["a misspelt command", { arms: { new: { run: "pyhton3 agent.py" } } }, /pyhton3.*not found/],
  ["a file that is not there", { baseline: { run: "sh agent.sh" } }, /agent\.sh.*No such file/],
])("%s pauses the study after a few trials, with the error text", async (_, keys, error) => {
  const folder = await registered(protocol("echo yes", keys), { "cases.csv": numbered(200) });
  const { status, stdout } = await lab(folder, ["run", "--jobs", "1"]);
  expect(status).toBe(1);
  expect(stdout).toMatch(error);
  expect(events(folder, "trial-ran").length).toBeLessThanOrEqual(12);
  expect((await json(folder, ["status"])).studies).toMatchObject([{ state: "paused", pause: { code: "cannot-run" } }]);
});

longTest.each(kinds)("in the %s sandbox, limits stop a subject and no fragment is graded", async (kind) => {
  const marker = `600.${process.pid}${kind.length}`;
  const arms = {
    stubborn: {
      run: `trap '' TERM; sleep ${marker} & wait`,
      limits: { seconds: 2 },
      bundle: "it needs a short limit",
    },
    long: { run: "head -c 20000000 /dev/zero | tr '\\0' x; echo yes" },
    endless: { run: "yes" },
  };
  const { folder, findings } = await finished(
    protocol("", {
      baseline: { run: "echo yes" },
      arms,
      contained: false,
      outcomes: { ok: { when: { output: { contains: "y" } } } },
      stages: [{ cases: "cases.jsonl", role: "pilot" }],
    }),
    // None of them reads this, which is more than a pipe holds.
    { "cases.jsonl": JSON.stringify({ input: "x".repeat(1_000_000) }) },
    kind === "process" ? withoutBubblewrap() : {},
  );
  const { trials } = await json(folder, ["trials", "s"]);
  expect(Object.fromEntries(trials.map(({ arm, stop, outcomes }) => [arm, [stop, outcomes.ok]]))).toEqual({
    baseline: ["completed", 1],
    long: ["completed", 1],
    endless: ["output-limit", 0],
    stubborn: ["out-of-time", 0],
  });
  expect(events(folder, "trial-faulted")).toEqual([]);
  expect(execFileSync("ps", ["-eo", "args"], { encoding: "utf8" })).not.toContain(`sleep ${marker}`);
  expect(findings.stages[0].conditions.sandbox).toBe(kind);
  expect(findings.limitations.join().includes("plain processes")).toBe(kind === "process");
});

longTest("a baseline that complains of a full disk makes no arm look good", async () => {
  const script = "[ $V = new ] && echo yes || echo 'cp: No space left on device' >&2";
  const { findings } = await finished(protocol(script));
  expect(findings.stages[0].comparisons).toMatchObject([{ verdict: "inconclusive", reason: "baseline-crashed" }]);
  expect(findings.warnings).toContainEqual(
    expect.stringMatching(/8 of 8 trials of the baseline complained of a full disk/),
  );
});
