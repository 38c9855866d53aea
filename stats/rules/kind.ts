import type { Ruling } from "./ruling.ts";

/** A number as the user typed it, normalised ("0.20" is "0.2"), so that it is compared exactly. */
export type Decimal = string;

/** A yes or no; a number; or the sum of one number over the sum of another. */
export type Scale = "binary" | "numeric" | "ratio";

export type Basis = "bound" | "estimate";
export type Side = "at_least" | "at_most";

/** The values that Gaffke's test saw: each unit's mean gain, or the arm's own mean in it. */
export interface UnitSummary {
  /** The units in which the arm did better, and worse. Absent under a rule that compares nothing. */
  better?: number;
  worse?: number;
  /** Their standard deviation. */
  deviation: number;
  /** The extremes that the bounds allow for. */
  least: number;
  most: number;
}

/** What a comparison says besides its figures. None of it enters the ruling. */
export interface Details {
  units?: UnitSummary;
  /** For a number with no known range, or a ratio: runs rarer than one in this many could have been missed. */
  covers_one_in?: number;
  /** BCa bounds, which take the sample to show every kind of run. */
  bootstrap?: { lower: number; upper: number };
}

/** What a rule needs to know of the pairs, on any scale. A bound that the data don't set is infinite. */
export interface Evidence {
  means: { baseline: number | null; arm: number | null };
  effect: number;
  /** The sign of effect − decimal, free of rounding error; undefined where there is no effect to compare. */
  against: ((decimal: Decimal) => number) | undefined;
  p: number | null;
  lower: number;
  upper: number;
  /** `upper`, widened for rare gains, where the method's bounds don't allow for them already. */
  upperIfRare?: () => number;
  /** The cases can't tell the arms apart. */
  blind?: "floor" | "ceiling" | undefined;
  /** Every value was the worst that the number's range allows. */
  isAtWorst?: boolean;
  /** Computed only for the comparison that is reported. */
  details?: () => Details;
}

export type Measured = Evidence & { against: NonNullable<Evidence["against"]> };

/** What a ruling depends on besides the evidence. */
export interface Circumstances {
  scale: Scale;
  alpha: number;
  stopped: boolean;
  ceilingImplied: boolean;
}

/** The keys that a draft gives a rule. Each method throws an input error that points at the draft. */
export interface RuleKeys {
  isBinary: boolean;
  by: Basis;
  atCeiling: "pass" | "inconclusive";
  /** A threshold in the outcome's unit. Without `usual`, the draft must give it. */
  amount(key: "min_effect" | "margin" | Side, usual?: Decimal): Decimal;
  /** Whichever of `at_least` and `at_most` the draft gives. */
  side(): Side;
}

/** All that code outside a rule's file may ask of it. */
export interface Terms {
  /** It judges the difference from another arm. Otherwise it judges the arm's own rate or mean. */
  compares: boolean;
  /** It holds only if a test shows a gain. Otherwise it holds by ruling something out. */
  claimsGain: boolean;
  /** The effect, or the arm's own value, must be on this `side` of `bar`, going `by` its bound or its estimate. */
  bar: Decimal;
  side: Side;
  by: Basis;
}

/** A result that would close an open question: a bound on `side` of `bound`, and the estimate on that of `estimate`. */
export interface Goal {
  side: Side;
  bound: Decimal;
  estimate?: Decimal;
}

/** One kind of rule. `Frozen` is its form in a frozen protocol. */
export interface RuleKind<Frozen> {
  keys: readonly string[];
  /** Applies its defaults. */
  freeze(keys: RuleKeys): Frozen;
  terms(rule: Frozen): Terms;
  ruleOn(rule: Frozen, evidence: Measured, circumstances: Circumstances): Ruling;
  /** For planning: each way in which more cases could settle it, if `effect` is the true one. */
  goals(rule: Frozen, scale: Scale, effect: number): Goal[];
}
