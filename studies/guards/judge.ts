import { termsOf } from "../../protocols/rule.ts";
import type { PassGuard } from "./guard.ts";

/**
 * A pair on which the two orders disagree is neither gained nor lost. That can't make a gain, but it can hide a harm,
 * so a judge that goes by position in more than a third of the pairs can't rule one out.
 */
export const inconsistentJudge: PassGuard = ({ outcome, comparison, pairs }) => {
  if (outcome.value.kind !== "prefer" || termsOf(comparison.rule).claimsGain) return undefined;
  const split = pairs.filter(({ arm }) => arm?.values?.[outcome.name] === null);
  return split.length * 3 > pairs.length ? "judge-inconsistent" : undefined;
};
