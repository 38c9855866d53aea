import { termsOf } from "../../../protocols/rule.ts";
import { meanOfFractions } from "../../../stats/exact.ts";
import { gaffkeBounds, gaffkeP } from "../../../stats/gaffke.ts";
import type { Evidence } from "../../../stats/rules/kind.ts";
import { blindness } from "../blindness.ts";
import type { Question } from "../comparison.ts";
import { pooledMeans } from "../estimate.ts";
import { binaryEvidence } from "../method-1/binary.ts";
import type { Tally } from "../tally.ts";
import { perPair, summary, unitTotals } from "./units.ts";

/** The evidence of a yes-or-no outcome. Independent pairs keep McNemar's test and the bounds of method 1. */
export function rateEvidence(question: Question, tally: Tally, alpha: number): Evidence {
  if (tally.sizes.length === tally.pairs) return binaryEvidence(question, tally, alpha);
  const terms = termsOf(question.rule);
  const totals = unitTotals(question, tally);
  const values = perPair(totals, tally);
  const { mean, against } = meanOfFractions(totals, tally.sizes);
  const least = terms.compares ? -1 : 0;
  return {
    means: pooledMeans(tally),
    effect: mean,
    against,
    p: terms.compares ? gaffkeP(values, least) : null,
    ...gaffkeBounds(values, least, 1, alpha),
    blind: terms.compares ? blindness(tally, terms) : undefined,
    details: () => ({ units: summary(question, values, [least, 1]) }),
  };
}
