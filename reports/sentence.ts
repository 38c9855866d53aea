import type { Comparison, Reason } from "../studies/verdicts/comparison.ts";
import { effectText, meanText, pText, sizeText } from "./numbers.ts";

/** Skewed cluster effects fool the sign-flip test more often than alpha, even at 30 clusters. */
const fewClusters = 50;

/** A comparison in two plain sentences: what was found, then what the data exclude and what to do. */
export function sentence(comparison: Comparison): string {
  const { outcome, pairs, reason } = comparison;
  if (pairs === 0) {
    const cause = comparison.void > 0 ? "faults voided every pair" : "it has no pairs";
    const remedy = comparison.void > 0 ? "mend the faults and run again" : "check which cases it is measured on";
    return `${outcome}: not settled, because ${cause}. The data exclude nothing; ${remedy}.`;
  }
  const advice = [excluded(comparison), ...caveats(comparison), ...(reason ? [remedy(comparison, reason)] : [])];
  return `${outcome}: ${finding(comparison)} (${figures(comparison)}). ${advice.join("; ")}.`;
}

function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** A threshold in full, never rounded: the user typed it. */
function typed(decimal: string, { scale }: Comparison, unit: " points" | "%"): string {
  return scale === "binary" ? `${Number((Number(decimal) * 100).toPrecision(15))}${unit}` : decimal;
}

function asked(comparison: Comparison): string {
  const { rule } = comparison;
  switch (rule.rule) {
    case "helps":
      return `the ${typed(rule.min_effect, comparison, " points")} asked for`;
    case "no-harm":
      return `the margin of ${typed(rule.margin, comparison, " points")}`;
    case "threshold":
      return `the target of ${rule.side.replace("_", " ")} ${typed(rule.value, comparison, "%")}`;
  }
}

function finding(comparison: Comparison): string {
  const { arm, rule, upper, verdict } = comparison;
  const against = comparison.against ?? "the baseline";
  const basis = rule.rule !== "helps" && rule.by === "estimate" ? ", on the estimate" : "";
  switch (verdict) {
    case "helps":
      return `${arm} is better than ${against}`;
    case "harms":
      return `${arm} is worse than ${against}`;
    case "too-small":
      return `${arm} is better than ${against}, but by less than ${asked(comparison)}`;
    case "does-not-help":
      return rule.rule === "helps" && upper !== null && upper < Number(rule.min_effect)
        ? `${arm} does not beat ${against} by ${asked(comparison)}`
        : `${arm} does not beat ${against} by enough to matter`;
    case "no-harm":
      return upper !== null && upper < 0
        ? `against ${against}, ${arm} is worse, but within ${asked(comparison)}${basis}`
        : `${arm} is no worse than ${against} by more than ${asked(comparison)}${basis}`;
    case "meets":
      return `${arm} meets ${asked(comparison)}${basis}`;
    case "misses":
      return `${arm} misses ${asked(comparison)}`;
    case "inconclusive":
      return unsettled(comparison, against);
  }
}

function unsettled(comparison: Comparison, against: string): string {
  const { arm, rule, scale, reason = "underpowered" } = comparison;
  switch (reason) {
    case "size-unsettled":
      return rule.rule === "helps" && Number(rule.min_effect) === 0
        ? `${arm} looks better than ${against}, but a run that was cut short can't confirm it`
        : `${arm} is better than ${against}, but perhaps by less than ${asked(comparison)}`;
    case "floor":
      return scale === "binary"
        ? `not settled, because neither ${arm} nor ${against} ever had the better value`
        : "not settled, because no two trials gave different values";
    case "ceiling":
      return rule.rule === "helps"
        ? `not settled, because ${against} leaves too little room for ${arm} to gain`
        : `not settled, because ${arm} and ${against} both do well on nearly every case`;
    case "baseline-crashed":
      return `not settled, because ${arm} may look good only for the crashes of ${against}`;
    case "void-pairs":
      return `not settled for ${arm}, because the verdict hangs on ${count(comparison.void, "void pair")}`;
    case "inactive":
      return `not settled, because the change in ${arm} was seldom seen to reach the subject`;
    case "underpowered":
      if (noRatio(comparison)) return `not settled for ${arm}, because the ratio's denominator sums to zero`;
      if (rule.rule === "helps") return `the data don't settle whether ${arm} is better than ${against}`;
      if (rule.rule === "threshold") return `the data don't settle whether ${arm} meets ${asked(comparison)}`;
      return `the data don't settle whether ${arm} is worse than ${against} by more than ${asked(comparison)}`;
  }
}

function noRatio({ means, rule }: Comparison): boolean {
  return means.arm === null || (means.baseline === null && rule.rule !== "threshold");
}

function figures(comparison: Comparison): string {
  const { rule, scale, means, effect, pairs, clusters, gained, lost, p } = comparison;
  const own = rule.rule === "threshold";
  const grouped = clusters === undefined || clusters === pairs ? "" : ` in ${count(clusters, "cluster")}`;
  const sample = `${count(pairs, own ? "trial" : "pair")}${grouped}`;
  if (own) return `${meanText(means.arm, scale)} over ${sample}`;
  const levels = `${meanText(means.arm, scale)} against ${meanText(means.baseline, scale)}`;
  const change = noRatio(comparison) ? "" : `, effect ${effectText(effect, scale)}`;
  const test = p === null || rule.rule !== "helps" ? "" : `, p ${pText(p).replace(/^<?/, (sign) => `${sign || "="} `)}`;
  return `${levels}${change}; ${gained} gained and ${lost} lost of ${sample}${test}`;
}

function excluded(comparison: Comparison): string {
  const { reason = "underpowered", rule } = comparison;
  // A guard that fired puts the figures themselves in doubt.
  const trusted = reason === "underpowered" || reason === "size-unsettled";
  const claims = rule.rule === "threshold" ? excludedLevels(comparison) : excludedEffects(comparison);
  return `${trusted ? "The" : "Taken at face value, the"} data exclude ${claims.join(" and ")}`;
}

function excludedLevels({ scale, lower, upper }: Comparison): string[] {
  const noun = { binary: "rate", numeric: "mean", ratio: "ratio" }[scale];
  const claims: string[] = [];
  if (lower !== null && (scale !== "binary" || lower > 0)) claims.push(`a ${noun} below ${meanText(lower, scale)}`);
  if (upper !== null && (scale !== "binary" || upper < 1)) claims.push(`a ${noun} above ${meanText(upper, scale)}`);
  return claims.length > 0 ? claims : [`no ${noun}`];
}

function excludedEffects({ scale, upper_if_rare, ...bounds }: Comparison): string[] {
  // A bound of exactly zero comes of ties among a few units, and is too frail to put into words.
  const telling = (bound: number | null): number | null =>
    bound === 0 || (scale === "binary" && Math.abs(bound ?? 0) >= 1) ? null : bound;
  const lower = telling(bounds.lower);
  const upper = telling(upper_if_rare === undefined ? bounds.upper : upper_if_rare);
  const only = (kind: string, least: number, most: number | null): string[] => [
    most === null
      ? `all but a ${kind} of at least ${sizeText(least, scale)}`
      : `all but a ${kind} of between ${sizeText(least, scale)} and ${sizeText(most, scale)}`,
  ];
  if (lower !== null && lower > 0) return only("gain", lower, upper);
  if (upper !== null && upper < 0) return only("harm", upper, lower);
  const claims: string[] = [];
  if (lower !== null) claims.push(`a harm of more than ${sizeText(lower, scale)}`);
  if (upper !== null) claims.push(`a gain of more than ${sizeText(upper, scale)}`);
  return claims.length > 0 ? claims : ["no gain or harm"];
}

function caveats(comparison: Comparison): string[] {
  const { rule, verdict, scale, lower, upper, imputed, pairs, clusters = pairs } = comparison;
  const notes: string[] = [];
  if (verdict === "no-harm" && rule.rule === "no-harm" && (lower ?? -Infinity) < -Number(rule.margin)) {
    notes.push("a harm beyond the margin is not excluded");
  }
  if (rule.rule === "threshold" && (verdict === "meets" || verdict === "misses")) {
    const straddles = (lower ?? -Infinity) < Number(rule.value) && Number(rule.value) < (upper ?? Infinity);
    if (straddles) notes.push(`that it truly ${verdict === "meets" ? "misses" : "meets"} the target is not excluded`);
  }
  if (comparison.upper_if_rare !== undefined) notes.push("that allows for gains too rare to have been seen");
  if (verdict === "helps" && clusters < Math.min(pairs, fewClusters)) {
    notes.push("so few clusters could miss a large harm that strikes only some");
  }
  if (comparison.ceiling_waived) notes.push("these cases are at the ceiling, so they may be too easy to show harm");
  if (imputed && scale !== "binary") {
    notes.push(`${count(imputed.arm + imputed.baseline, "trial")} with no number took the worst value seen`);
  }
  if (comparison.stopped) notes.push("the run stopped early for futility, so the estimate is biased low");
  return notes;
}

function remedy(comparison: Comparison, reason: Reason): string {
  switch (reason) {
    case "size-unsettled":
    case "underpowered":
      if (noRatio(comparison)) return "check what the ratio divides by";
      return (comparison.clusters ?? comparison.pairs) < comparison.pairs
        ? "run more clusters, not more of each, to settle it"
        : "run more cases to settle it";
    case "floor":
      return "check that the subject runs and that the outcome can vary";
    case "ceiling":
      return "use harder cases";
    case "baseline-crashed":
      return "mend the baseline and run again";
    case "void-pairs":
      return "mend the faults and run again";
    case "inactive":
      return "check that the change takes effect";
  }
}
