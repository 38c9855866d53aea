import { dividedAlpha } from "../../stats/exact.ts";
import type { Evidence } from "../../stats/rules/kind.ts";
import { kindOf } from "../../stats/rules/rules.ts";
import { inconclusive, type Ruling } from "../../stats/rules/ruling.ts";
import type { Pair, Question, Reason } from "./comparison.ts";
import { methodOf } from "./methods.ts";
import { type Supposing, type Tally, tally } from "./tally.ts";

export interface Assessment {
  counts: Tally;
  evidence: Evidence;
  ruling: Ruling<Reason>;
}

/** What the question's method and rule make of the pairs, before any guard. */
export function assess(question: Question, pairs: readonly Pair[], supposing: Supposing): Assessment {
  const { rule, scale, stopped, ceilingImplied } = question;
  const divided = dividedAlpha(question.alpha, question.arms);
  const alpha = stopped ? stoppedAlpha(divided) : divided;
  const counts = tally(question, pairs, supposing);
  const evidence = methodOf(question)[scale](question, counts, alpha);
  const { against } = evidence;
  const ruling = against
    ? kindOf(rule).ruleOn(rule, { ...evidence, against }, { scale, alpha, stopped, ceilingImplied })
    : inconclusive(evidence.blind ?? "underpowered");
  return { counts, evidence, ruling };
}

/** A stop picks a low moment to look, so its bounds must be wider to cover as often. */
export function stoppedAlpha(alpha: number): number {
  return alpha / 4;
}
