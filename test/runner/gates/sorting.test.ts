import fc from "fast-check";
import { expect, test } from "vitest";
import { fitSections } from "../../../runner/study/gates/sections.ts";
import { LeakGuard } from "../../../secrets/leaks/guard.ts";
import { readCritique } from "../../../studies/gates/critique.ts";
import { sortReview } from "../../../studies/gates/review.ts";
import { block } from "./gated.ts";

const protocol = { arms: [{ name: "baseline" }, { name: "new" }] };

test.each([
  [true, "an arm and a mechanism", block],
  [true, "the baseline, in capitals", { ...block, favours: "Baseline" }],
  [true, "a finding against the premise", { problem: "It was tried.", finding: "old" }],
  [false, "an arm that does not exist", { ...block, favours: "both" }],
  [false, "an arm and no mechanism", { ...block, mechanism: "n/a" }],
  [false, "a mechanism and no arm", { ...block, favours: "" }],
  [false, "an invented finding", { problem: "It was tried.", finding: "older" }],
  [false, "only its own word for it", { problem: "Production logs elsewhere.", blocks: true, severity: "blocking" }],
])("an objection blocks (%s) with %s", (blocks, _, objection) => {
  expect(sortReview({ objections: [objection] }, protocol, ["old"])).toMatchObject({ objections: [{ blocks }] });
});

test("a flood of objections is bounded, and buries no block", () => {
  const flood = Array.from({ length: 500 }, (_, n) => ({ problem: `${n} ${"x".repeat(5000)}` }));
  const { objections } = sortReview({ objections: [...flood, block] }, protocol, []);
  expect(objections[0].blocks).toBe(true);
  expect(JSON.stringify(objections).length).toBeLessThan(15_000);
});

test.each([undefined, {}, [], { objections: "none" }, { objections: ["bad"] }, { objections: [{}] }])(
  "%j is no review",
  (answer) => expect(sortReview(answer, protocol, [])).toHaveProperty("unusable"),
);

test("a critique counts only with a reason, and by trials that exist", () => {
  const reason = "The arm says yes to anything.";
  const read = (answer) => readCritique({ reason, ...answer }, ["main/1"]);
  expect(read({ verdict: "refuted", trials: ["main/9", "main/1"] })).toEqual({
    refutes: true,
    reason,
    trials: ["main/1"],
  });
  expect(read({ verdict: "stands", trials: [] })).toMatchObject({ refutes: false });
  for (const answer of [
    { verdict: "refuted", trials: [] },
    { verdict: "refuted", trials: ["main/9"] },
    { verdict: "stands", trials: ["main/9"] },
    { verdict: "stands", reason: "ok" },
    { verdict: "helps" },
  ]) {
    expect(read(answer)).toHaveProperty("unusable");
  }
});

test("a briefing is JSON within its room, says what was cut, and holds no part of a secret", () => {
  const secret = "hunter2-Zq8xW4";
  const guard = new LeakGuard({ models: {} }, { TOKEN: secret });
  const text = fc.tuple(fc.nat(400), fc.nat(400)).map(([a, b]) => `${"é ".repeat(a)}${secret}${" 😀".repeat(b)}`);
  const property = fc.property(fc.array(text, { maxLength: 8 }), fc.integer({ min: 200, max: 9000 }), (value, room) => {
    const { prompt, cut } = fitSections([{ name: "files", share: 1, value }], room, guard);
    expect(prompt.length).toBeLessThan(room + 20);
    expect(JSON.parse(prompt)).toHaveProperty("files");
    expect(prompt).not.toMatch(/hunter|q8xW4|\\ud[89a-f]/);
    expect(cut).toEqual(prompt.includes(" cut") ? ["files"] : []);
  });
  fc.assert(property, { numRuns: 30, seed: 1 });
});
