import type { Decimal } from "../../protocols/rule.ts";
import type { Comparison } from "./comparison.ts";

/** What the rules need to know of the pairs, on any scale. A bound that the data don't set is infinite. */
export interface Evidence {
  means: Comparison["means"];
  effect: number;
  /** The sign of effect − decimal, free of rounding error; undefined where there is no effect to compare. */
  against: ((decimal: Decimal) => number) | undefined;
  p: number | null;
  lower: number;
  upper: number;
  /** `upper`, widened for gains so rare that the sample may have missed them. */
  upperIfRare: () => number;
  /** The cases can't tell the arms apart. */
  blind?: "floor" | "ceiling" | undefined;
}
