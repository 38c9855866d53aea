import type { Decimal, RuleKind, Scale } from "./kind.ts";
import { inconclusive } from "./ruling.ts";

export interface Helps {
  rule: "helps";
  min_effect: Decimal;
}

/** A gain in a rate that is too small to be worth more cases, whatever the rule asks for. */
const negligibleGain = 0.02;

function worthwhile({ min_effect }: Helps, scale: Scale): number {
  return scale === "binary" ? Math.max(Number(min_effect), negligibleGain) : Number(min_effect);
}

/** The arm is better, and by at least `min_effect` on the estimate. */
export const helps: RuleKind<Helps> = {
  keys: ["min_effect"],
  freeze: (keys) => ({ rule: "helps", min_effect: keys.amount("min_effect", keys.isBinary ? "0.20" : "0") }),
  terms: (rule) => ({ compares: true, claimsGain: true, bar: rule.min_effect, side: "at_least", by: "estimate" }),

  ruleOn(rule, evidence, { scale, alpha, stopped }) {
    const { p, upper, blind } = evidence;
    const significant = p !== null && p < alpha;
    if (significant && evidence.against(rule.min_effect) >= 0 && !stopped) return { verdict: "helps" };
    if (upper < 0) return { verdict: "harms" };
    if (significant) return upper < Number(rule.min_effect) ? { verdict: "too-small" } : inconclusive("size-unsettled");
    if (blind) return inconclusive(blind);
    if (upper >= worthwhile(rule, scale)) return inconclusive("underpowered");
    const ifRare = evidence.upperIfRare?.() ?? upper;
    return {
      ...(ifRare < worthwhile(rule, scale) ? { verdict: "does-not-help" } : inconclusive("underpowered")),
      ...(ifRare > upper && { upper_if_rare: Number.isFinite(ifRare) ? ifRare : null }),
    };
  },

  goals: (rule, scale) => [
    { side: "at_least", bound: "0", estimate: rule.min_effect },
    { side: "at_most", bound: String(worthwhile(rule, scale)) },
  ],
};
