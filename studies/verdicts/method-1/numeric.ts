import { termsOf } from "../../../protocols/rule.ts";
import type { Bounds } from "../../../stats/binomial.ts";
import { bcaBounds, cautiousBounds, type Statistic, type Totals, totalsOf } from "../../../stats/bootstrap.ts";
import type { Evidence } from "../../../stats/rules/kind.ts";
import { exactTails, type Tails } from "../../../stats/sign-flip.ts";
import { swapTest } from "../../../stats/swap-test.ts";
import type { Question } from "../comparison.ts";
import { type Tally, typicalSize, type Value } from "../tally.ts";

const unbounded = { lower: -Infinity, upper: Infinity };

/** The evidence of a number or a ratio. */
export function numericEvidence(question: Question, tally: Tally, alpha: number): Evidence {
  const { rule, seed } = question;
  const { units, direction, best, worst, imputed } = tally;
  const ownMean = !termsOf(rule).compares;
  const totals = totalsOf(units);
  const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);
  const means = {
    baseline: tally.paired ? finite(totals.baseline / totals.baselinePer) : null,
    arm: finite(totals.arm / totals.armPer),
  };
  const statistic: Statistic = ownMean
    ? ({ arm, armPer }) => arm / armPer
    : ({ arm, armPer, baseline, baselinePer }) => direction * (arm / armPer - baseline / baselinePer);
  const nothing = { means, effect: 0, against: undefined, p: null, ...unbounded };
  if (!Number.isFinite(statistic(totals))) return nothing;

  // Where every value is the same, the worst is also the best, and a crash would pass for a success.
  const constant = best.value === worst.value && best.per === worst.per;
  if (constant && imputed.arm > 0) return { ...nothing, blind: "floor" };

  // Sums of doubles are good to about 15 digits. Keeping 13 lets 0.3 − 0.1 meet 0.2.
  const magnitude = Math.max(Math.abs(means.arm ?? 0), Math.abs(means.baseline ?? 0)) || 1;
  const digits = Math.max(0, Math.min(100, 12 - Math.floor(Math.log10(magnitude))));
  const tidy = (value: number): number => 0 + Number(value.toFixed(digits));
  const effect = tidy(statistic(totals));

  // With fewer units than a sign-flip test needs, or nothing but zeros to give a scale, resampling proves nothing.
  const boundless = 2 ** -units.arm.length >= alpha || (constant && best.value === 0);
  const bca = boundless ? unbounded : bcaBounds(units, statistic, alpha, seed);
  const cautious = (): Bounds =>
    boundless ? unbounded : cautiousBounds(units, statistic, extremeUnits(tally, ownMean), alpha, seed);
  const wide = termsOf(rule).claimsGain ? bca : cautious();
  const lower = tidy(Math.min(bca.lower, wide.lower));
  const upper = tidy(Math.max(bca.upper, wide.upper));
  const common = { means, effect, against: (decimal: string): number => Math.sign(effect - Number(decimal)) };
  if (ownMean) return { ...common, p: null, lower, upper };

  const { p, pHarm } = test(question, tally, statistic, 10 ** -digits, alpha);
  return {
    ...common,
    p,
    // A bound may claim no direction that the test does not.
    lower: p < alpha ? lower : Math.min(lower, 0),
    upper: pHarm < alpha ? tidy(bca.upper) : Math.max(upper, 0),
    upperIfRare: () => Math.max(upper, tidy(cautious().upper)),
    blind: constant ? "floor" : undefined,
  };
}

function test(question: Question, tally: Tally, statistic: Statistic, tolerance: number, alpha: number): Tails {
  const { units, direction } = tally;
  const nets = units.arm.map((value, index) => direction * (value - (units.baseline[index] ?? 0)));
  const exact = question.scale === "numeric" ? exactTails(nets) : undefined;
  return exact ?? swapTest(units, statistic, tolerance, alpha, question.seed);
}

/**
 * The units that the cautious bounds suppose the sample to have missed. In a pair, one side has the largest value
 * seen and the other the least or zero. An arm on its own may fall to zero or rise to twice the largest.
 */
function extremeUnits(tally: Tally, ownMean: boolean): Record<keyof Bounds, Totals> {
  const { direction, best, worst } = tally;
  const [least, most] = direction === 1 ? [worst, best] : [best, worst];
  const stretch = ownMean ? 2 : 1;
  const low = { value: Math.min(0, stretch * least.value), per: least.per };
  const high = { value: Math.max(0, stretch * most.value), per: most.per };
  const size = typicalSize(tally);
  const unit = (arm: Value, baseline: Value): Totals => ({
    arm: size * arm.value,
    armPer: size * arm.per,
    baseline: size * baseline.value,
    baselinePer: size * baseline.per,
  });
  const [falls, rises] = [unit(low, high), unit(high, low)];
  return ownMean || direction === 1 ? { lower: falls, upper: rises } : { lower: rises, upper: falls };
}
