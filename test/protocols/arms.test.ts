import { expect, test } from "vitest";
import { finished, json, labWith, numbered } from "../study.ts";
import { draft, frozen, problemOf, refusal } from "./drafts.ts";

const baseline = "env: { MODE: a, B: b }, files: [x.sh, docs]";
const files = { "x.sh": "1", "same.sh": "1", "y.sh": "2", "docs/a": "a", "docs/b": "b" };

test("lab check refuses an arm that changes nothing, or two things", async () => {
  const copy = await refusal(draft({ baseline, arms: "a: { env: { B: b }, files: { x.sh: same.sh } }" }), files);
  expect(copy).toMatchObject({ code: "arm-changes-nothing", at: { line: 3 } });
  const two = await refusal(draft({ baseline, arms: "a: { env: { B: c }, limits: { seconds: 9 } }" }), files);
  expect(two).toMatchObject({ code: "arm-changes-several", at: { line: 3 } });
  expect(two.message).toContain("env.B and limits.seconds");
});

test("a swapped file, null, against and bundle each give the subject what they say", async () => {
  const arms = {
    both: { env: { V: "w" }, files: { note: null }, bundle: "They ship together." },
    next: { against: "swap", env: { V: "w" } },
    swap: { files: { note: "other" } },
    unset: { env: { V: null } },
  };
  const outputs = { both: "none w", next: "new w", swap: "new v", unset: "old" };
  const text = {
    id: "s",
    baseline: { run: "echo $(cat note || echo none) $V", files: ["note"], env: { V: "v" } },
    arms,
    outcomes: Object.fromEntries(
      Object.entries(outputs).map(([arm, equals]) => [arm, { when: { output: { equals } } }]),
    ),
    stages: [{ cases: "cases.csv", alpha: 0.3 }],
  };
  const given = { note: "old", other: "new", "cases.csv": numbered(4) };
  expect((await json(labWith(text, given), ["check", "study.yaml"])).arms).toEqual([
    { arm: "both", against: "baseline", changes: ["env.V", "files.note"] },
    { arm: "next", against: "swap", changes: ["env.V"] },
    { arm: "swap", against: "baseline", changes: ["files.note"] },
    { arm: "unset", against: "baseline", changes: ["env.V"] },
  ]);
  const { comparisons } = await finished(text, given);
  const moved = comparisons.filter(({ effect }) => effect !== 0);
  expect(moved.map(({ arm, outcome, effect }) => `${arm} ${outcome} ${effect}`).sort()).toEqual([
    "both both 1",
    "next next 1",
    "next swap -1",
    "swap swap 1",
    "unset unset 1",
  ]);
});

test.each([
  ["a: { limits: { seconds: 300 }, network: false, ok_exit: [0], exclude: nothing }", "arm-changes-nothing"],
  ["a: { files: { docs: null } }", "arm-changes-several"],
  ["a: { env: { C: null } }", "nothing-to-remove"],
  ["a: { against: b, run: x }, b: { against: a, run: y }", "circular-arms"],
  ["a: { against: constructor, run: x }", "unknown-arm"],
  ["baseline: { run: x }", "bad-name"],
])("refuses %s", async (arms, code) => {
  expect(await problemOf(frozen(draft({ baseline, arms }), files))).toMatchObject({ code, at: { line: 3 } });
});

test.each([
  ["{ env: { B: null } }", true],
  ["{ exclude: docs/a }", true],
  ["{ env: { B: off }, removal: true }", true],
  ["{ env: { B: '' } }", false],
])("whether %s is a removal: %s", async (arm, removal) => {
  const { protocol } = await frozen(draft({ baseline, arms: `a: ${arm}` }), files);
  expect(protocol.arms[1].removal).toBe(removal);
});

test.each([
  ["{ files: [y.sh] }", /adds y.sh, but its command still runs x.sh/],
  ["{ env: { MDOE: b } }", /adds the variable MDOE, and leaves MODE/],
])("warns that %s adds what it may have meant to replace", async (arm, said) => {
  const { warnings } = await frozen(draft({ baseline, arms: `a: ${arm}` }).replace("cat", "sh x.sh"), files);
  expect(warnings).toMatchObject([{ code: "idle-change", message: expect.stringMatching(said) }]);
});
