export type { Decimal, Scale } from "../stats/rules/kind.ts";
export { type Rule, type RuleName, termsOf } from "../stats/rules/rules.ts";

export type Better = "higher" | "lower";
