import { termsOf } from "../../protocols/rule.ts";
import type { Bounds } from "../../stats/binomial.ts";
import { type Statistic, type Totals, totalsOf } from "../../stats/bootstrap.ts";
import type { Evidence } from "../../stats/rules/kind.ts";
import type { Question } from "./comparison.ts";
import type { Tally, Value } from "./tally.ts";

// What both methods share on numbers and ratios.

export const unbounded = { lower: -Infinity, upper: Infinity };

/** Each side's mean or ratio over all its pairs. */
export function pooledMeans({ units, paired }: Tally): Evidence["means"] {
  const totals = totalsOf(units);
  const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);
  return {
    baseline: paired ? finite(totals.baseline / totals.baselinePer) : null,
    arm: finite(totals.arm / totals.armPer),
  };
}

/** What the rule judges: the gain over the baseline, or the arm's own value. */
export function statisticOf({ rule }: Question, { direction }: Tally): Statistic {
  return termsOf(rule).compares
    ? ({ arm, armPer, baseline, baselinePer }) => direction * (arm / armPer - baseline / baselinePer)
    : ({ arm, armPer }) => arm / armPer;
}

/** Sums of doubles are good to about 15 digits. Keeping 13 lets 0.3 − 0.1 meet 0.2. */
export function rounding(means: Evidence["means"]): { digits: number; tidy: (value: number) => number } {
  const magnitude = Math.max(Math.abs(means.arm ?? 0), Math.abs(means.baseline ?? 0)) || 1;
  const digits = Math.max(0, Math.min(100, 12 - Math.floor(Math.log10(magnitude))));
  return { digits, tidy: (value) => 0 + Number(value.toFixed(digits)) };
}

export function isConstant({ best, worst }: Tally): boolean {
  return best.value === worst.value && best.per === worst.per;
}

/**
 * The units that the cautious bounds suppose the sample to have missed. In a pair, one side has the largest value
 * seen and the other the least or zero. An arm on its own may fall to zero or rise to twice the largest.
 */
export function extremeUnits(tally: Tally, ownMean: boolean, size: number): Record<keyof Bounds, Totals> {
  const { direction, best, worst } = tally;
  const [least, most] = direction === 1 ? [worst, best] : [best, worst];
  const stretch = ownMean ? 2 : 1;
  const low = { value: Math.min(0, stretch * least.value), per: least.per };
  const high = { value: Math.max(0, stretch * most.value), per: most.per };
  const unit = (arm: Value, baseline: Value): Totals => ({
    arm: size * arm.value,
    armPer: size * arm.per,
    baseline: size * baseline.value,
    baselinePer: size * baseline.per,
  });
  const [falls, rises] = [unit(low, high), unit(high, low)];
  return ownMean || direction === 1 ? { lower: falls, upper: rises } : { lower: rises, upper: falls };
}
