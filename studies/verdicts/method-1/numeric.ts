import { termsOf } from "../../../protocols/rule.ts";
import type { Bounds } from "../../../stats/binomial.ts";
import { bcaBounds, cautiousTest, type Statistic, totalsOf } from "../../../stats/bootstrap.ts";
import type { Evidence } from "../../../stats/rules/kind.ts";
import { exactTails, type Tails } from "../../../stats/sign-flip.ts";
import { swapTest } from "../../../stats/swap-test.ts";
import type { Question } from "../comparison.ts";
import { extremeUnits, isConstant, pooledMeans, rounding, statisticOf, unbounded } from "../estimate.ts";
import { type Tally, typicalSize } from "../tally.ts";

/** The evidence of a number or a ratio. */
export function numericEvidence(question: Question, tally: Tally, alpha: number): Evidence {
  const { rule, seed } = question;
  const { units, best, imputed } = tally;
  const ownMean = !termsOf(rule).compares;
  const totals = totalsOf(units);
  const means = pooledMeans(tally);
  const statistic = statisticOf(question, tally);
  const nothing = { means, effect: 0, against: undefined, p: null, ...unbounded };
  if (!Number.isFinite(statistic(totals))) return nothing;

  // Where every value is the same, the worst is also the best, and a crash would pass for a success.
  const constant = isConstant(tally);
  if (constant && imputed.arm > 0) return { ...nothing, blind: "floor" };

  const { digits, tidy } = rounding(means);
  const effect = tidy(statistic(totals));

  // With fewer units than a sign-flip test needs, or nothing but zeros to give a scale, resampling proves nothing.
  const boundless = 2 ** -units.arm.length >= alpha || (constant && best.value === 0);
  const bca = boundless ? unbounded : bcaBounds(units, statistic, alpha, seed);
  const cautious = (): Bounds =>
    boundless
      ? unbounded
      : cautiousTest(units, statistic, extremeUnits(tally, ownMean, typicalSize(tally)), alpha, seed);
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
