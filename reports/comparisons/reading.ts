import { counted } from "../../common/text.ts";
import { termsOf } from "../../protocols/rule.ts";
import type { Comparison } from "../../studies/verdicts/comparison.ts";
import { casesToSettle, lacksCases } from "../../studies/verdicts/settling.ts";
import { meanText, sizeText } from "../text/numbers.ts";
import { guardWording } from "./guards.ts";
import { scopeText } from "./scope.ts";

/** Skewed cluster effects fool the sign-flip test of method 1 more often than alpha, even at 30 clusters. */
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

/** The bounds of method 1 shrink to a point when all units agree, which is no certainty. */
export function hasCollapsed({ lower, upper }: Pick<Comparison, "lower" | "upper">): boolean {
  return lower !== null && lower !== 0 && lower === upper;
}

/** A ratio whose denominator sums to zero has no estimate, and nor has a comparison without pairs. */
export function hasEstimate({ means, rule }: Comparison): boolean {
  return means.arm !== null && (means.baseline !== null || !termsOf(rule).compares);
}

/** Whether there is more to say of a comparison than its verdict and bounds. */
export function isDoubtful(comparison: Comparison): boolean {
  return scopeText(comparison) !== "" || doubts(comparison).some(Boolean);
}

function excluded(comparison: Comparison): string {
  const { reason, rule, pairs } = comparison;
  const claim = pairs > 0 && (termsOf(rule).compares ? effects(comparison) : levels(comparison));
  if (!claim) return "The data set no useful bound";
  // A guard that fired puts the figures themselves in doubt.
  return `${!reason || lacksCases(comparison) ? "The" : "Taken at face value, the"} data ${claim}`;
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

/** The verdict's own clause narrows a pass. These qualify the other verdicts, and the bounds. */
function doubts(comparison: Comparison): (string | false)[] {
  const { rule, verdict, lower, upper, pairs, clusters = pairs, units } = comparison;
  const bar = Number(termsOf(rule).bar);
  return [
    verdict === "misses" &&
      (lower ?? -Infinity) < bar &&
      bar < (upper ?? Infinity) &&
      "It may in truth meet the target",
    hasCollapsed(comparison) && "The same result came every time, so other cases may vary more than that suggests",
    typeof comparison.upper_if_rare === "number" && "That allows for gains too rare to have been seen",
    verdict === "does-not-help" && (upper ?? Infinity) > 0 && "A smaller gain remains possible",
    verdict === "helps" &&
      !units &&
      comparison.covers_one_in === undefined &&
      clusters < Math.min(pairs, fewClusters) &&
      "So few clusters could miss a large harm that strikes only some",
  ];
}

function limits({ scale, imputed, stopped }: Comparison): (string | false | undefined)[] {
  return [
    imputed &&
      scale !== "binary" &&
      `${counted(imputed.arm + imputed.baseline, "trial")} with no number took the worst value seen`,
    stopped && "Stopping early biases the estimate low",
  ];
}

function clusterAdvice(comparison: Comparison): string {
  const { units, clusters = 0 } = comparison;
  const needed = casesToSettle(comparison);
  const split =
    !units?.better && !units?.worse
      ? ""
      : `It was better in ${counted(units.better ?? 0, "cluster")} and worse in ${units.worse}. `;
  if (needed === undefined) return `${split}Settling it takes more clusters, not more of each`;
  return `${split}Settling it takes about ${counted(needed - clusters, "more cluster")} like these, not more of each`;
}

function remedy(comparison: Comparison): string | undefined {
  const { reason, scale, against, stopped, pairs, clusters = pairs } = comparison;
  if (pairs === 0) return comparison.void > 0 ? "Fix the faults and run again" : "Check the cases it is measured on";
  switch (reason) {
    case undefined:
      return undefined;
    case "few-clusters":
      return clusterAdvice(comparison);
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
      return `Fix ${against === null || against === "baseline" ? "the baseline" : `"${against}"`} and run again`;
    case "arm-crashed":
      return "Fix those trials and run again";
    case "void-pairs":
      return "Fix the faults and run again";
    case "inactive":
      return "Check that the change takes effect";
    default:
      return guardWording(comparison)?.remedy;
  }
}
