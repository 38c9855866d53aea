import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { longTest, scratch, write } from "../../lab.ts";
import { events, finished, json, numbered, protocol, registered } from "../../study.ts";

const helps = "[ $V = new ] && echo yes || echo no";

longTest.each([
  ["is missing", "sh absent.sh"],
  ["throws", "echo no; exit 1"],
])("a grader of a bad thing that %s is a fault, and never good news", async (_, ask) => {
  const folder = await registered(protocol(helps, { outcomes: { bad: { when: { ask }, better: "lower" } } }));
  const { studies } = await json(folder, ["run"], 3);
  expect(studies).toMatchObject([{ state: "paused", pause: { code: "grader-failed" } }]);
  expect(events(folder, "trial-graded")).toEqual([]);
  expect(events(folder, "trial-voided")).toEqual([]);
  expect((await json(folder, ["findings", "s"])).verdict).toBeNull();
});

longTest("a fault that hits everything pauses the study, and the next tick goes on with nothing void", async () => {
  const gate = scratch({ down: "" });
  const folder = await registered(protocol(helps, { baseline: { mounts: { gate }, setup: "test ! -e gate/down" } }));
  expect((await json(folder, ["tick"], 3)).studies).toMatchObject([{ pause: { code: "setup-failed" } }]);
  rmSync(join(gate, "down"));
  expect((await json(folder, ["tick"])).studies).toMatchObject([{ verdict: "helps" }]);
  const { stages } = await json(folder, ["findings", "s"]);
  expect(stages[0].comparisons).toMatchObject([{ pairs: 8, gained: 8, void: 0 }]);
  expect(stages[0].arms.flatMap(({ faults }) => faults)).toContainEqual(expect.objectContaining({ blames: "setup" }));
  expect((await json(folder, ["tick"])).studies).toEqual([]);
});

longTest("a fault that sticks to a pair voids it, and the verdict must stand whichever way it went", async () => {
  const cases = numbered(10, (n) => ({ workspace: n === 1 ? "bad" : "good" }));
  const script = "[ $V = new -o $V = few -a $n -le 6 ] && echo yes || echo no";
  const arms = { new: { env: { V: "new" } }, few: { env: { V: "few" } } };
  const { folder, comparisons } = await finished(protocol(script, { arms, baseline: { setup: "test -e fine" } }), {
    "cases.csv": cases,
    "good/fine": "",
    "bad/other": "",
  });
  expect(comparisons).toMatchObject([
    { arm: "few", pairs: 9, gained: 5, void: 1, verdict: "inconclusive", reason: "void-pairs" },
    { arm: "new", pairs: 9, gained: 9, void: 1, verdict: "helps" },
  ]);
  const attempts = events(folder, "trial-faulted").filter(({ arm }) => arm === "new");
  expect(attempts.map(({ attempt }) => attempt)).toEqual([1, 2, 3]);
  await json(folder, ["verify"]);
});

longTest(
  "cases that break the grader in every arm are void, with no subject run again, and over a fifth void the stage",
  async () => {
    const outcomes = { ok: { when: { ask: 'read said; [ "$said" != odd ] && echo "$said"' } } };
    const { folder, findings } = await finished(protocol(`[ $n -le 2 ] && echo odd || { ${helps}; }`, { outcomes }));
    expect(findings).toMatchObject({ verdict: "void", stages: [{ verdict: "void" }] });
    expect(findings.answer).toContain("not evidence");
    expect(events(folder, "trial-ran")).toHaveLength(16);
  },
);

longTest("a study that is paused holds up no other", async () => {
  const folder = await registered(protocol(helps, { baseline: { secrets: ["LAB_TEST_UNSET"] } }));
  write(folder, { "other.yaml": JSON.stringify(protocol(helps, { id: "t" })) });
  await json(folder, ["register", "other.yaml"]);
  expect((await json(folder, ["tick"], 3)).studies).toMatchObject([
    { study: "s", pause: { code: "secret-unset" } },
    { study: "t", verdict: "helps" },
  ]);
});
