import type { Basis, Decimal, RuleKind, Side } from "./kind.ts";
import { inconclusive } from "./ruling.ts";

export interface Threshold {
  rule: "threshold";
  side: Side;
  value: Decimal;
  by: Basis;
}

/** The arm's own rate or mean is at least, or at most, `value`. */
export const threshold: RuleKind<Threshold> = {
  keys: ["at_least", "at_most", "by"],
  freeze(keys) {
    const side = keys.side();
    return { rule: "threshold", side, value: keys.amount(side), by: keys.by };
  },
  terms: ({ side, value, by }) => ({ compares: false, claimsGain: false, bar: value, side, by }),

  ruleOn(rule, { against, lower, upper }) {
    const atLeast = rule.side === "at_least";
    if (against(rule.value) === (atLeast ? -1 : 1)) return { verdict: "misses" };
    const bounded = atLeast ? lower >= Number(rule.value) : upper <= Number(rule.value);
    return bounded || rule.by === "estimate" ? { verdict: "meets" } : inconclusive("underpowered");
  },

  goals: ({ side, value }) => [{ side, bound: value }],
};
