import { negated } from "../negated.ts";
import type { Basis, Decimal, RuleKind } from "./kind.ts";
import { inconclusive } from "./ruling.ts";

export interface NoHarm {
  rule: "no-harm";
  margin: Decimal;
  by: Basis;
  at_ceiling: "pass" | "inconclusive";
}

/** The arm is no worse by more than `margin`. */
export const noHarm: RuleKind<NoHarm> = {
  keys: ["margin", "by", "at_ceiling"],
  freeze: (keys) => ({
    rule: "no-harm",
    margin: keys.amount("margin", keys.isBinary ? "0.10" : undefined),
    by: keys.by,
    at_ceiling: keys.atCeiling,
  }),
  terms: ({ margin, by }) => ({ compares: true, claimsGain: false, bar: negated(margin), side: "at_least", by }),

  ruleOn(rule, { against, lower, upper, blind, isAtWorst }, { scale, ceilingImplied }) {
    const within = rule.by === "bound" ? lower >= -Number(rule.margin) : against(negated(rule.margin)) >= 0;
    if (!within && upper < 0) return { verdict: "harms" };
    // A number that never varies may be at its best, so the waiver applies to it too.
    const waivable = blind === "ceiling" || (blind === "floor" && scale !== "binary" && within && !isAtWorst);
    const waived = waivable && (rule.at_ceiling === "pass" || ceilingImplied);
    if (blind && !waived) return inconclusive(blind);
    if (!within) return inconclusive("underpowered");
    return waived ? { verdict: "no-harm", ceiling_waived: true } : { verdict: "no-harm" };
  },

  goals: ({ margin }, _, effect) => [
    effect + Number(margin) > 1e-12 * Math.abs(effect)
      ? { side: "at_least", bound: negated(margin) }
      : { side: "at_most", bound: "0" },
  ],
};
