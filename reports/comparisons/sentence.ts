import { capitalised, counted } from "../../common/text.ts";
import { type Decimal, termsOf } from "../../protocols/rule.ts";
import { kindOf } from "../../stats/rules/rules.ts";
import type { Comparison } from "../../studies/verdicts/comparison.ts";
import { effectText, meanText, pText } from "../text/numbers.ts";
import { guardWording } from "./guards.ts";
import { hasEstimate, reading } from "./reading.ts";
import { amountText, wordingOf } from "./rule.ts";
import { pooledEffect, scopeText } from "./scope.ts";

/** A comparison in plain words: what was found, its figures, what the data exclude and what to do. */
export function sentence(comparison: Comparison): string {
  const found = capitalised(finding(comparison));
  return `${comparison.pairs > 0 ? `${found} (${figures(comparison)})` : found}. ${reading(comparison)}`;
}

/** An arm as a sentence names it. The quotation marks keep a name such as `more` from being read as a word. */
export function armText(arm: string | null): string {
  return arm === null || arm === "baseline" ? "the baseline" : `"${arm}"`;
}

/** What was found, as a clause with no figures. `arm` is what to call the arm. */
export function finding(comparison: Comparison, arm = armText(comparison.arm)): string {
  const { outcome, rule, scale, lower, upper, verdict } = comparison;
  const than = `than ${armText(comparison.against)} on ${outcome}`;
  const terms = termsOf(rule);
  const { bar, claim } = wordingOf(rule, scale);
  const held = `${arm} ${claim(outcome, armText(comparison.against))}${scopeText(comparison)}`;
  switch (verdict) {
    case "helps":
      return held;
    case "harms":
      return `${arm} is worse ${than}`;
    case "too-small":
      return `${arm} is better ${than}, but by less than ${bar}`;
    case "does-not-help": {
      const size = excludedGain(comparison);
      const missed = Number(size) === Number(terms.bar) ? bar : amountText(size, scale, "points");
      return `${arm} does not beat ${armText(comparison.against)} on ${outcome} by ${missed}`;
    }
    case "no-harm":
      return upper !== null && upper < 0 ? `${arm} is worse ${than}, but within ${bar}${scopeText(comparison)}` : held;
    case "meets":
      return held;
    case "misses": {
      const target = Number(terms.bar);
      const isOpen = (lower ?? -Infinity) < target && target < (upper ?? Infinity);
      return `${arm} misses ${bar} on ${outcome}${isOpen ? ", going by the estimate" : ""}`;
    }
    case "inconclusive":
      return unsettled(comparison, arm);
  }
}

/** The gain that `does-not-help` rules out. It says nothing against a smaller one. */
export function excludedGain({ rule, scale, effect, upper }: Comparison): Decimal {
  const { bar } = termsOf(rule);
  if (upper !== null && upper < Number(bar)) return bar;
  return (
    kindOf(rule)
      .goals(rule, scale, effect)
      .find(({ side }) => side === "at_most")?.bound ?? bar
  );
}

function unsettled(comparison: Comparison, arm: string): string {
  const { outcome, rule, scale, reason } = comparison;
  const wording = wordingOf(rule, scale);
  const better = `better than ${armText(comparison.against)} on ${outcome}`;
  if (reason === "size-unsettled") {
    return Number(termsOf(rule).bar) === 0 || comparison.stopped
      ? `${arm} looks ${better}, but a run that was cut short can't confirm it`
      : `${arm} is ${better}, but perhaps by less than ${wording.bar}`;
  }
  const claim = wording.claim(outcome, armText(comparison.against));
  if (reason === "base-failed")
    return `${arm} ${claim}, but that arm did not pass, so nothing shows that both changes beat the baseline`;
  if (reason === "few-clusters" && termsOf(rule).claimsGain && comparison.effect > 0) {
    const these =
      comparison.clusters === 1 ? "this one cluster, which is" : `these ${comparison.clusters} clusters, which are`;
    return `${arm} did ${better} in ${these} too few to settle whether it would in others`;
  }
  const cause = causeOf(comparison);
  return `the data don't settle whether ${arm} ${claim}${cause ? `, because ${cause}` : ""}`;
}

function causeOf(comparison: Comparison): string | undefined {
  const { rule, scale, pairs, reason } = comparison;
  const against = armText(comparison.against);
  if (pairs === 0) return comparison.void > 0 ? "faults voided every pair" : "there are no pairs";
  const guard = guardWording(comparison);
  if (guard) return guard.cause(against);
  switch (reason) {
    case "few-clusters":
      return `its ${counted(pairs, termsOf(rule).compares ? "pair" : "trial")} come from only ${counted(comparison.clusters ?? pairs, "cluster")}`;
    case "floor":
      return scale === "binary" ? "both arms failed every case" : "no two trials gave different values";
    case "ceiling":
      return termsOf(rule).claimsGain
        ? `${against} leaves too little room to gain`
        : "both arms pass nearly every case";
    case "baseline-crashed":
      return comparison.imputed?.baseline
        ? `the trials that ${against} did not complete could account for the result`
        : `${against} seems broken, and that could account for the result`;
    case "arm-crashed":
      return `it crashed or gave no number in ${counted(comparison.imputed?.arm ?? 0, "trial")}`;
    case "void-pairs":
      return `the verdict hangs on ${counted(comparison.void, "void pair")}`;
    case "inactive":
      return "its change seldom reached the subject";
    default:
      return !hasEstimate(comparison) ? "the ratio's denominator sums to zero" : undefined;
  }
}

export function sampleText({ rule, pairs, clusters = pairs }: Comparison): string {
  const grouped = clusters < pairs ? ` in ${counted(clusters, "cluster")}` : "";
  return `${counted(pairs, termsOf(rule).compares ? "pair" : "trial")}${grouped}`;
}

export function figures(comparison: Comparison): string {
  const { rule, scale, means, effect, gained, lost, p } = comparison;
  const sample = sampleText(comparison);
  const average = pooledEffect(comparison) === null ? "" : " in the average cluster";
  if (!termsOf(rule).compares) {
    return `${meanText(means.arm, scale)} over ${sample}${average && `, and ${meanText(effect, scale)}${average}`}`;
  }
  const levels = `${meanText(means.arm, scale)} against ${meanText(means.baseline, scale)}`;
  // A fall that is a gain reads wrongly with a sign.
  const size = effectText(effect, scale).replace(/^[+-]/, "");
  const change =
    !hasEstimate(comparison) || effect === 0 ? "" : `, ${effect > 0 ? "better" : "worse"} by ${size}${average}`;
  // The p is of a gain, and says nothing of a harm.
  const isTested = p !== null && termsOf(rule).claimsGain && effect >= 0;
  const test = isTested ? `, p ${pText(p).replace(/^<?/, (sign) => `${sign || "="} `)}` : "";
  // A ratio of sums can move although no pair's own ratio does.
  const counts = scale === "ratio" ? "" : `${gained} gained and ${lost} lost of `;
  return `${levels}${change}; ${counts}${sample}${test}`;
}
