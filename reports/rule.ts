import type { Rule } from "../protocols/rule.ts";

/** A rule in a few words, with its threshold as it was registered. */
export function ruleText(rule: Rule): string {
  if (rule.rule === "helps") return `helps, min_effect ${rule.min_effect}`;
  const by = rule.by === "estimate" ? ", by estimate" : "";
  return rule.rule === "no-harm" ? `no-harm, margin ${rule.margin}${by}` : `${rule.side} ${rule.value}${by}`;
}
