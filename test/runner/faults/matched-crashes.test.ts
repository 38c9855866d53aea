import { expect, test } from "vitest";
import { compare } from "../../../studies/verdicts/compare.ts";
import { helps, question } from "../../studies/verdicts/pairs.ts";

const reading = (value) => (value === "crashed" ? value : { value });
const times = (count, baseline, arm) => Array(count).fill({ baseline: reading(baseline), arm: reading(arm) });
const verdictOf = (method, ...groups) => {
  const { verdict, reason } = compare(question(helps("0.2"), { method }), groups.flat());
  return reason ?? verdict;
};

test("the baseline's crashes shrink a gain only where they are more than chance, and never make one", () => {
  const gain = [...times(14, 0, 1), ...times(2, "crashed", 1), ...times(36, 1, 1), ...times(18, 0, 0)];
  expect(verdictOf(2, gain, times(2, 0, "crashed"))).toBe("helps");
  expect(verdictOf(1, gain, times(2, 0, "crashed"))).toBe("baseline-crashed");
  expect(verdictOf(2, times(10, 0, 1), times(6, "crashed", 1), times(56, 1, 1))).toBe("baseline-crashed");
  expect(verdictOf(2, times(16, "crashed", 1), times(16, 0, "crashed"), times(40, 1, 1))).toBe("baseline-crashed");
});
