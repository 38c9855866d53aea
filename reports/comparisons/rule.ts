import { counted } from "../../common/text.ts";
import { type Decimal, type Rule, type RuleName, type Scale, termsOf } from "../../protocols/rule.ts";
import { effectText, meanText } from "../text/numbers.ts";

interface Wording {
  /** The rule in a few words, with its threshold as it was registered. */
  short: string;
  /** Its threshold, as a sentence names it. */
  bar: string;
  /** Its threshold, as a plot labels it. */
  label: string;
  /** What an arm does if the rule holds, after the arm's name. */
  claim(outcome: string, against: string): string;
}

const wordings: { [Name in RuleName]: (rule: Rule<Name>, scale: Scale) => Wording } = {
  helps({ min_effect }, scale) {
    const amount = amountText(min_effect, scale, "points");
    return {
      short: `helps, min_effect ${min_effect}`,
      bar: `the ${amount} asked for`,
      label: `min_effect: ${amount}`,
      claim: (outcome, against) => `is better than ${against} on ${outcome}`,
    };
  },
  "no-harm"({ margin, by }, scale) {
    const amount = amountText(margin, scale, "points");
    const bar = `the allowed harm of ${amount}`;
    return {
      short: `no-harm, margin ${margin}${by === "estimate" ? ", by estimate" : ""}`,
      bar,
      label: `margin: ${amount}`,
      claim: (outcome) => `stays within ${bar} on ${outcome}`,
    };
  },
  threshold({ side, value, by }, scale) {
    const label = `${side.replace("_", " ")} ${amountText(value, scale, "%")}`;
    const bar = `the target of ${label}`;
    return {
      short: `${side} ${value}${by === "estimate" ? ", by estimate" : ""}`,
      bar,
      label,
      claim: (outcome) => `meets ${bar} on ${outcome}`,
    };
  },
};

export function wordingOf(rule: Rule, scale: Scale): Wording {
  return (wordings[rule.rule] as (rule: Rule, scale: Scale) => Wording)(rule, scale);
}

export function ruleText(rule: Rule): string {
  return wordingOf(rule, "numeric").short;
}

/** A threshold in full, never rounded: the user typed it. */
export function amountText(decimal: Decimal, scale: Scale, unit: "points" | "%"): string {
  if (scale !== "binary") return decimal;
  const amount = Number((Number(decimal) * 100).toPrecision(15));
  return unit === "%" ? `${amount}%` : counted(amount, "point");
}

/** A value on a comparison's axis: a level under `threshold`, and an effect otherwise. */
export function valueText(value: number | null, { rule, scale }: { rule: Rule; scale: Scale }): string {
  return termsOf(rule).compares ? effectText(value, scale) : meanText(value, scale);
}
