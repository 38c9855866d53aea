import { helps } from "./helps.ts";
import type { RuleKind, Terms } from "./kind.ts";
import { noHarm } from "./no-harm.ts";
import { threshold } from "./threshold.ts";

/** Every kind of rule, by the name that a protocol gives it. */
export const ruleKinds = { helps, "no-harm": noHarm, threshold };

export type RuleName = keyof typeof ruleKinds;

/** What a stage asks of one outcome. Thresholds are in the outcome's own unit. */
export type Rule<Name extends RuleName = RuleName> = ReturnType<(typeof ruleKinds)[Name]["freeze"]>;

export function kindOf(rule: Rule): RuleKind<Rule> {
  return ruleKinds[rule.rule];
}

// A verdict asks for these once for each pair.
const known = new WeakMap<Rule, Terms>();

export function termsOf(rule: Rule): Terms {
  const terms = known.get(rule) ?? kindOf(rule).terms(rule);
  known.set(rule, terms);
  return terms;
}
