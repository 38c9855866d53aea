/** A number as the user typed it, normalised ("0.20" is "0.2"), so that it is compared exactly. */
export type Decimal = string;

type Basis = "bound" | "estimate";

/** What a stage asks of one outcome. Thresholds are in the outcome's own unit. */
export type Rule =
  | { rule: "helps"; min_effect: Decimal }
  | { rule: "no-harm"; margin: Decimal; by: Basis; at_ceiling: "pass" | "inconclusive" }
  | { rule: "threshold"; side: "at_least" | "at_most"; value: Decimal; by: Basis };

export type Better = "higher" | "lower";

/** A yes or no; a number; or the sum of one number over the sum of another. */
export type Scale = "binary" | "numeric" | "ratio";
