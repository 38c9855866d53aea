import { counted } from "../../common/text.ts";
import type { Decimal, Rule, Scale } from "../../protocols/rule.ts";

/** A rule in a few words, with its threshold as it was registered. */
export function ruleText(rule: Rule): string {
  if (rule.rule === "helps") return `helps, min_effect ${rule.min_effect}`;
  const by = rule.by === "estimate" ? ", by estimate" : "";
  return rule.rule === "no-harm" ? `no-harm, margin ${rule.margin}${by}` : `${rule.side} ${rule.value}${by}`;
}

/** A threshold in full, never rounded: the user typed it. */
export function amountText(decimal: Decimal, scale: Scale, unit: "points" | "%"): string {
  if (scale !== "binary") return decimal;
  const amount = Number((Number(decimal) * 100).toPrecision(15));
  return unit === "%" ? `${amount}%` : counted(amount, "point");
}
