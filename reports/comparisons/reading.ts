import { counted } from "../../common/text.ts";
import { termsOf } from "../../protocols/rule.ts";
import type { Comparison } from "../../studies/verdicts/comparison.ts";
import { meanText, sizeText } from "../text/numbers.ts";
import { guardWording } from "./guards.ts";

/** Skewed cluster effects fool the sign-flip test more often than alpha, even at 30 clusters. */
const fewClusters = 50;

/** What a comparison's data exclude, then its doubts and what to do. `isBrief` leaves out what limitations list. */
export function reading(comparison: Comparison, isBrief = false): string {
  const parts = [
    excluded(comparison),
    ...doubts(comparison),
    ...(isBrief ? [] : limits(comparison)),
    remedy(comparison),
  ];
  return parts.flatMap((part) => (part ? [`${part}.`] : [])).join(" ");
}

/** Resampled bounds shrink to a point when all units agree, which is no certainty. */
export function hasCollapsed({ lower, upper }: Pick<Comparison, "lower" | "upper">): boolean {
  return lower !== null && lower !== 0 && lower === upper;
}

/** A ratio whose denominator sums to zero has no estimate, and nor has a comparison without pairs. */
export function hasEstimate({ means, rule }: Comparison): boolean {
  return means.arm !== null && (means.baseline !== null || !termsOf(rule).compares);
}

/** Whether there is more to say of a comparison than its verdict and bounds. */
export function isDoubtful(comparison: Comparison): boolean {
  return doubts(comparison).some(Boolean);
}

function excluded(comparison: Comparison): string {
  const { reason = "underpowered", rule, pairs } = comparison;
  const claim = pairs > 0 && (termsOf(rule).compares ? effects(comparison) : levels(comparison));
  if (!claim) return "The data set no useful bound";
  // A guard that fired puts the figures themselves in doubt.
  return `${reason === "underpowered" || reason === "size-unsettled" ? "The" : "Taken at face value, the"} data ${claim}`;
}

function levels({ scale, lower, upper }: Comparison): string | undefined {
  const noun = { binary: "rate", numeric: "mean", ratio: "ratio" }[scale];
  const sides = [
    lower !== null && (scale !== "binary" || lower > 0) && `below ${meanText(lower, scale)}`,
    upper !== null && (scale !== "binary" || upper < 1) && `above ${meanText(upper, scale)}`,
  ].filter(Boolean);
  return sides.length > 0 ? `exclude a ${noun} ${sides.join(" or ")}` : undefined;
}

function effects({ scale, upper_if_rare, ...bounds }: Comparison): string | undefined {
  // A bound of exactly zero comes of ties among a few units, and is too frail to put into words.
  const telling = (bound: number | null): number | null =>
    bound === 0 || (scale === "binary" && Math.abs(bound ?? 0) >= 1) ? null : bound;
  const lower = telling(bounds.lower);
  const upper = telling(upper_if_rare === undefined ? bounds.upper : upper_if_rare);
  const size = (bound: number): string => sizeText(bound, scale);
  const only = (kind: string, least: number, most: number | null): string => {
    if (most === null) return `put the ${kind} at ${size(least)} or more`;
    if (size(least) === size(most)) return `put the ${kind} at about ${size(least)}`;
    return `put the ${kind} between ${size(least).replace(" points", "")} and ${size(most)}`;
  };
  if (lower !== null && lower > 0) return only("gain", lower, upper);
  if (upper !== null && upper < 0) return only("harm", upper, lower);
  if (lower !== null && upper !== null && size(lower) === size(upper))
    return `exclude a gain or harm of more than ${size(upper)}`;
  const claims = [
    upper !== null && `a gain of more than ${size(upper)}`,
    lower !== null && `a harm of more than ${size(lower)}`,
  ].filter(Boolean);
  return claims.length > 0 ? `exclude ${claims.join(" and ")}` : undefined;
}

function doubts(comparison: Comparison): (string | false)[] {
  const { rule, verdict, lower, upper, pairs, clusters = pairs } = comparison;
  const bar = Number(termsOf(rule).bar);
  const isOpen = (value: number): boolean => (lower ?? -Infinity) < value && value < (upper ?? Infinity);
  return [
    verdict === "no-harm" && (lower ?? -Infinity) < bar && "More harm than is allowed remains possible",
    (verdict === "meets" || verdict === "misses") &&
      isOpen(bar) &&
      `It may in truth ${verdict === "meets" ? "miss" : "meet"} the target`,
    hasCollapsed(comparison) && "The same result came every time, so other cases may vary more than that suggests",
    typeof comparison.upper_if_rare === "number" && "That allows for gains too rare to have been seen",
    verdict === "helps" &&
      clusters < Math.min(pairs, fewClusters) &&
      "So few clusters could miss a large harm that strikes only some",
  ];
}

function limits({ scale, imputed, ceiling_waived, stopped }: Comparison): (string | false | undefined)[] {
  return [
    ceiling_waived && "These cases are at the ceiling, so they may be too easy to show harm",
    imputed &&
      scale !== "binary" &&
      `${counted(imputed.arm + imputed.baseline, "trial")} with no number took the worst value seen`,
    stopped && "Stopping early biases the estimate low",
  ];
}

function remedy(comparison: Comparison): string | undefined {
  const { reason, scale, against, stopped, pairs, clusters = pairs } = comparison;
  if (pairs === 0) return comparison.void > 0 ? "Mend the faults and run again" : "Check the cases it is measured on";
  switch (reason) {
    case undefined:
      return undefined;
    case "size-unsettled":
    case "underpowered":
      if (!hasEstimate(comparison)) return "Check what the ratio divides by";
      if (stopped) return undefined;
      return clusters < pairs ? "Settling it takes more clusters, not more of each" : "Settling it takes more cases";
    case "floor":
      return `Check that the subject runs and that ${scale === "binary" ? "a trial can pass" : "the value can vary"}`;
    case "ceiling":
      return "Use harder cases";
    case "baseline-crashed":
      return `Mend ${against === null || against === "baseline" ? "the baseline" : `"${against}"`} and run again`;
    case "arm-crashed":
      return "Mend those trials and run again";
    case "void-pairs":
      return "Mend the faults and run again";
    case "inactive":
      return "Check that the change takes effect";
    default:
      return guardWording(comparison)?.remedy;
  }
}
