import { termsOf } from "../../../protocols/rule.ts";
import type { Bounds } from "../../../stats/binomial.ts";
import { bcaBounds, cautiousTest, totalsOf } from "../../../stats/bootstrap.ts";
import { gaffkeBounds, gaffkeP, pooledCount } from "../../../stats/gaffke.ts";
import type { Details, Evidence } from "../../../stats/rules/kind.ts";
import { unseenShare } from "../../../stats/sign-flip.ts";
import type { Question } from "../comparison.ts";
import { extremeUnits, isConstant, pooledMeans, rounding, statisticOf, unbounded } from "../estimate.ts";
import type { Tally } from "../tally.ts";
import { extremesOfRange, extremesSeen, widestGap } from "./extremes.ts";
import { equalUnits, perPair, summary, unitTotals } from "./units.ts";

type Tested = Bounds & Pick<Evidence, "upperIfRare"> & { p: number; details: () => Details };

/** The evidence of a number or a ratio, in which all units weigh the same. */
export function meanEvidence(question: Question, tally: Tally, alpha: number): Evidence {
  const { compares } = termsOf(question.rule);
  const means = pooledMeans(tally);
  const units = equalUnits(tally);
  const statistic = statisticOf(question, tally);
  const estimate = statistic(totalsOf(units));
  const nothing = { means, effect: 0, against: undefined, p: null, ...unbounded };
  if (!Number.isFinite(estimate)) return nothing;
  // Where every value is the same, the worst is also the best, and a crash would pass for a success.
  const constant = isConstant(tally);
  if (constant && tally.imputed.arm > 0) return { ...nothing, blind: "floor" };

  const { tidy } = rounding(means);
  const effect = tidy(estimate);
  const { p, details, ...bounds } = (question.scale === "ratio" ? testRatio : testMean)(question, tally, alpha);
  const bootstrap = (): Details["bootstrap"] => {
    const { lower, upper } = bcaBounds(units, statistic, alpha, question.seed);
    const isSet = Number.isFinite(upper - lower) && tidy(lower) < tidy(upper);
    return isSet && 2 ** -tally.sizes.length < alpha ? { lower: tidy(lower), upper: tidy(upper) } : undefined;
  };
  return {
    means,
    effect,
    against: (decimal) => Math.sign(effect - Number(decimal)),
    p: compares ? p : null,
    ...bounds,
    blind: compares && constant ? "floor" : undefined,
    isAtWorst: constant && tally.worst.value === Number(question.range?.[tally.direction === 1 ? 0 : 1]),
    details() {
      const described = bootstrap();
      return { ...details(), ...(described && { bootstrap: described }) };
    },
  };
}

function testMean(question: Question, tally: Tally, alpha: number): Tested {
  const { tidy } = rounding(pooledMeans(tally));
  const values = perPair(unitTotals(question, tally), tally).map(tidy);
  const isInRange = [tally.best, tally.worst].every(
    ({ value }) => value >= Number(question.range?.[0]) && value <= Number(question.range?.[1]),
  );
  const known = isInRange ? extremesOfRange(question) : undefined;
  const [least, most] = known ?? extremesSeen(question, tally);
  const tested: Tested = {
    p: gaffkeP(values, least),
    ...gaffkeBounds(values, least, most, alpha),
    details: () => ({ units: summary(question, values, [least, most]) }),
  };
  if (known) return tested;
  const upperIfRare = (): number => gaffkeBounds(values, least, Math.max(most, widestGap(tally)), alpha).upper;
  const differing = values.filter((value) => value !== 0).length;
  return narrowed(question, tally, alpha, differing, { ...tested, upperIfRare });
}

function testRatio(question: Question, tally: Tally, alpha: number): Tested {
  const extremes = extremeUnits(tally, !termsOf(question.rule).compares, 1);
  const { arm, armPer, baseline, baselinePer } = tally.units;
  const differing = arm.filter((value, at) => value !== baseline[at] || armPer[at] !== baselinePer[at]).length;
  const tested = cautiousTest(equalUnits(tally), statisticOf(question, tally), extremes, alpha, question.seed);
  return narrowed(question, tally, alpha, differing, { ...tested, details: () => ({}) });
}

/**
 * Extremes that come from the sample may be far too near. So no result is surer than if each unit that differs had
 * been the toss of a coin, and the comparison says how rare a run it could have missed.
 */
function narrowed({ rule }: Question, tally: Tally, alpha: number, differing: number, tested: Tested): Tested {
  const count = tally.sizes.length;
  const p = Math.max(tested.p, 2 ** -differing);
  const hasNoScale = isConstant(tally) && tally.best.value === 0;
  if (2 ** -count >= alpha || hasNoScale) return { p, ...unbounded, details: tested.details };
  const hasDirection = !termsOf(rule).compares || 2 ** -differing < alpha;
  return {
    ...tested,
    p,
    ...(!hasDirection && { lower: Math.min(0, tested.lower), upper: Math.max(0, tested.upper) }),
    details: () => ({ ...tested.details(), covers_one_in: Math.floor(1 / unseenShare(pooledCount(count), alpha)) }),
  };
}
