import type { Rule } from "../../protocols/rule.ts";
import { negated } from "../../stats/exact.ts";
import type { Comparison, Question, Reason } from "./comparison.ts";
import type { Evidence } from "./evidence.ts";

export type Ruling = Pick<Comparison, "verdict" | "reason" | "ceiling_waived" | "upper_if_rare">;

/** A gain in a rate that is too small to be worth more cases, whatever the rule asks for. */
export const negligibleGain = 0.02;

export function inconclusive(reason: Reason): Ruling {
  return { verdict: "inconclusive", reason };
}

/** The verdict that the question's rule gives to this evidence, with the floor and ceiling guard. */
export function ruleOn(question: Question, evidence: Evidence, alpha: number): Ruling {
  const { rule } = question;
  const { against } = evidence;
  if (!against) return inconclusive(evidence.blind ?? "underpowered");
  switch (rule.rule) {
    case "helps":
      return ruleOnHelps(question, rule, { ...evidence, against }, alpha);
    case "no-harm":
      return ruleOnNoHarm(question, rule, { ...evidence, against });
    case "threshold":
      return ruleOnThreshold(rule, { ...evidence, against });
  }
}

type Named<Name> = Extract<Rule, { rule: Name }>;
type Measured = Evidence & { against: NonNullable<Evidence["against"]> };

function ruleOnHelps(question: Question, rule: Named<"helps">, evidence: Measured, alpha: number): Ruling {
  const { p, upper, blind } = evidence;
  const asked = Number(rule.min_effect);
  const significant = p !== null && p < alpha;
  if (significant && evidence.against(rule.min_effect) >= 0 && !question.stopped) return { verdict: "helps" };
  if (upper < 0) return { verdict: "harms" };
  if (significant) return upper < asked ? { verdict: "too-small" } : inconclusive("size-unsettled");
  if (blind) return inconclusive(blind);
  const worthwhile = question.scale === "binary" ? Math.max(asked, negligibleGain) : asked;
  if (upper >= worthwhile) return inconclusive("underpowered");
  const ifRare = evidence.upperIfRare();
  return {
    ...(ifRare < worthwhile ? { verdict: "does-not-help" } : inconclusive("underpowered")),
    ...(ifRare > upper && { upper_if_rare: Number.isFinite(ifRare) ? ifRare : null }),
  };
}

function ruleOnNoHarm(question: Question, rule: Named<"no-harm">, evidence: Measured): Ruling {
  const { lower, upper, blind } = evidence;
  const within = rule.by === "bound" ? lower >= -Number(rule.margin) : evidence.against(negated(rule.margin)) >= 0;
  if (!within && upper < 0) return { verdict: "harms" };
  // A number that never varies has no known ends: it may as well be at its best, so the waiver applies to it too.
  const waivable = blind === "ceiling" || (blind === "floor" && question.scale !== "binary" && within);
  const waived = waivable && (rule.at_ceiling === "pass" || question.ceilingImplied);
  if (blind && !waived) return inconclusive(blind);
  if (!within) return inconclusive("underpowered");
  return waived ? { verdict: "no-harm", ceiling_waived: true } : { verdict: "no-harm" };
}

function ruleOnThreshold(rule: Named<"threshold">, { against, lower, upper }: Measured): Ruling {
  const atLeast = rule.side === "at_least";
  if (against(rule.value) === (atLeast ? -1 : 1)) return { verdict: "misses" };
  const bounded = atLeast ? lower >= Number(rule.value) : upper <= Number(rule.value);
  return bounded || rule.by === "estimate" ? { verdict: "meets" } : inconclusive("underpowered");
}
