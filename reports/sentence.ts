import type { Comparison, Reason } from "../studies/verdicts/comparison.ts";
import { effectText, meanText, pText, sizeText } from "./numbers.ts";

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
      return `the data don't settle whether ${arm} stays within ${asked(comparison)} of ${against}`;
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
  const { rule, scale, lower } = comparison;
  const upper = comparison.upper_if_rare === undefined ? comparison.upper : comparison.upper_if_rare;
  const limit = scale === "binary" ? 1 : Infinity;
  const claims: string[] = [];
  if (rule.rule === "threshold") {
    const noun = { binary: "rate", numeric: "mean", ratio: "ratio" }[scale];
    if (lower !== null && (scale !== "binary" || lower > 0)) claims.push(`a ${noun} below ${meanText(lower, scale)}`);
    if (upper !== null && upper < limit) claims.push(`a ${noun} above ${meanText(upper, scale)}`);
  } else {
    if (lower !== null && lower > -limit) claims.push(beyond(lower, "harm", "gain", comparison));
    if (upper !== null && upper < limit) claims.push(beyond(-upper, "gain", "harm", comparison));
  }
  if (claims.length > 0) return `The data exclude ${claims.join(" and ")}`;
  return rule.rule === "threshold" ? "The data exclude no value" : "The data exclude no gain or harm";
}

/** What lies beyond a bound, which is given as its distance from zero towards `near`. */
function beyond(bound: number, far: string, near: string, { scale }: Comparison): string {
  if (bound === 0) return `any ${far}`;
  return bound > 0
    ? `a ${near} of less than ${sizeText(bound, scale)}`
    : `a ${far} of more than ${sizeText(bound, scale)}`;
}

function caveats(comparison: Comparison): string[] {
  const { rule, verdict, scale, lower, upper, imputed } = comparison;
  const notes: string[] = [];
  if (verdict === "no-harm" && rule.rule === "no-harm" && (lower ?? -Infinity) < -Number(rule.margin)) {
    notes.push("a harm beyond the margin is not excluded");
  }
  if (rule.rule === "threshold" && (verdict === "meets" || verdict === "misses")) {
    const straddles = (lower ?? -Infinity) < Number(rule.value) && Number(rule.value) < (upper ?? Infinity);
    if (straddles) notes.push(`that it truly ${verdict === "meets" ? "misses" : "meets"} the target is not excluded`);
  }
  if (comparison.upper_if_rare !== undefined) notes.push("that allows for gains too rare to have been seen");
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
