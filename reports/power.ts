import { counted } from "../common/text.ts";
import { type Decimal, type Rule, type Scale, termsOf } from "../protocols/rule.ts";
import { dividedAlpha } from "../stats/exact.ts";
import {
  detectableEffect,
  hasPower,
  maxExactPairs,
  type PowerRule,
  pairsNeeded,
  power,
  type Rates,
  usualPower,
} from "../stats/power.ts";
import { canPass, unitsNeeded } from "../studies/verdicts/planning.ts";
import { effectText, meanText, pText, sizeText } from "./text/numbers.ts";

/** The share of pairs taken to go each way by chance, where the user gives no rates. */
const usualNoise = 0.02;

/** Past this, the search for the least effect under `no-harm` takes seconds, and a check must be quick. */
const maxCasesChecked = 10_000;

/** What a number of independent cases can show. */
export interface Reach {
  rule: Rule;
  /** After division among the arms. */
  alpha: number;
  pairs: number;
  /** Whether any data could meet the rule, and the fewest cases with which some could. */
  possible: boolean;
  least_pairs: number | null;
  noise: number;
  /** The least true effect at which the rule holds with `target_power`. Under `no-harm` it may be negative. */
  detectable_effect: number | null;
  target_power: number;
}

interface Plan extends Omit<Reach, "pairs" | "possible"> {
  gain: number | null;
  loss: number | null;
  effect: number | null;
  /** As given, or else as needed; null if no number is enough. */
  pairs: number | null;
  power: number | null;
  pairs_needed: number | null;
  /** With repeats or clusters, the fewest units that pass if each has the result that the rule hopes for. */
  least_clusters: number | null;
  /** Why no number is enough. */
  reason?: "at-threshold" | "under-threshold" | "too-many";
}

function reach(rule: Rule, pairs: number, alpha: Decimal, arms: number, noise: number): Reach {
  const { possible, least } = canPass(rule, "binary", pairs, alpha, arms);
  const divided = dividedAlpha(alpha, arms);
  const detectable = possible && hasPower(rule) ? detectableEffect(rule, pairs, noise, divided) : undefined;
  return {
    rule,
    alpha: divided,
    pairs,
    possible,
    least_pairs: least ?? null,
    noise,
    detectable_effect: detectable ?? null,
    target_power: usualPower,
  };
}

/** One line, for `lab check`, on what this many independent cases can show of a yes-or-no outcome. */
export function powerLine(rule: Rule, cases: number, alpha: Decimal, arms: number): { text: string; json: Reach } {
  const whole = canPass(rule, "binary", cases, alpha, arms);
  const slow = hasPower(rule) && termsOf(rule).by === "bound" && whole.possible;
  // Fewer cases detect no smaller an effect, so the answer errs on the safe side.
  const sized = slow ? Math.min(cases, Math.max(maxCasesChecked, whole.least ?? 0)) : cases;
  const found = reach(rule, sized, alpha, arms, usualNoise);
  return { text: `${sized < cases ? "over " : ""}${reachText(found, "case")}`, json: { ...found, pairs: cases } };
}

/** How many clusters a rule takes at the least, as a clause. */
export function unitsText({ units, effect }: { units: number; effect: number }, scale: Scale, noun: string): string {
  const hoped = effect === 0 ? "the arms tie in every one" : `every one gains ${sizeText(effect, scale)}`;
  return `it takes ${counted(units, noun)} even if ${hoped}, and more if they differ`;
}

function percent(share: number): string {
  return `${Number((share * 100).toPrecision(12))}%`;
}

function points(share: number | Decimal): string {
  return percent(Number(share)).replace("%", " points");
}

function reachText(reach: Omit<Reach, "possible">, noun: string, noiseSource = ""): string {
  const { rule, pairs, least_pairs: least, noise, detectable_effect: effect } = reach;
  const cases = counted(pairs, noun);
  if (least === null) return `${cases} can't meet this rule, and nor can any number`;
  if (pairs < least) return `${cases} can't meet this rule, whatever the data; it takes at least ${least}`;
  if (!hasPower(rule)) return `${cases} can meet this rule; it takes at least ${least}`;
  const chance = `if ${percent(noise)} of pairs go each way by chance${noiseSource}`;
  if (effect === null) return `${cases}: no effect gives ${percent(usualPower)} power, ${chance}`;
  const size = `a true effect of ${effectText(effect, "binary")} or better`;
  const short = !termsOf(rule).claimsGain && effect > 0 ? "; an arm that changes nothing has less" : "";
  return `${cases}: ${percent(usualPower)} power at ${size}, ${chance}${short}`;
}

/** Sizes a study from its true rates, its number of pairs, or both. */
export function plan(rule: Rule & PowerRule, alpha: Decimal, given: Partial<Rates> & { pairs?: number }): Plan {
  const { gain, loss = usualNoise } = given;
  const rates = gain === undefined ? undefined : { gain, loss };
  const needed = rates && pairsNeeded(rule, rates, Number(alpha));
  const pairs = given.pairs ?? needed;
  // What the larger share has over the smaller is the effect, and not chance.
  const { possible: _, ...shown } = reach(rule, pairs ?? 1, alpha, 1, Math.min(gain ?? loss, loss));
  const effect = rates && Number((rates.gain - rates.loss).toFixed(12));
  return {
    ...shown,
    gain: gain ?? null,
    loss: rates?.loss ?? null,
    effect: effect ?? null,
    pairs: pairs ?? null,
    power: rates && pairs !== undefined ? power(rule, pairs, rates, Number(alpha)) : null,
    pairs_needed: needed ?? null,
    least_clusters: unitsNeeded(rule, "binary", alpha, 1)?.units ?? null,
    detectable_effect: pairs === undefined ? null : shown.detectable_effect,
    ...(effect !== undefined && needed === undefined && { reason: whyNever(effect, Number(termsOf(rule).bar)) }),
  };
}

function whyNever(effect: number, least: number): Plan["reason"] {
  return effect === least ? "at-threshold" : effect < least ? "under-threshold" : "too-many";
}

export function planText(plan: Plan): string {
  const { rule, alpha, gain, loss, effect, pairs, pairs_needed: needed } = plan;
  if (!hasPower(rule)) return "";
  const lines: string[] = [];
  const chance = `Power is ${meanText(plan.power, "binary")} at ${pairs} pairs.`;
  if (plan.power !== null && pairs !== needed) lines.push(chance);
  if (needed !== null) {
    const about = needed > maxExactPairs ? "About " : "";
    const stays = `${about}${needed} pairs are needed for power to reach ${percent(usualPower)} and stay there.`;
    lines.push(pairs === needed ? `${stays} ${chance}` : stays);
  }
  if (plan.reason) lines.push(never(rule, plan.reason));
  const source = gain === null ? "" : " (the smaller of --gain and --loss)";
  if (pairs !== null) lines.push(`${reachText({ ...plan, pairs }, "pair", source)}.`);
  const { claimsGain, bar } = termsOf(rule);
  const size = points(Math.abs(Number(bar)));
  const asked = `${rule.rule}, ${claimsGain ? `by at least ${size} (--min-effect)` : `within ${size} (--margin)`}`;
  lines.push("", `Rule: ${asked}, at one-sided alpha ${pText(alpha)}. A pair is one independent case.`);
  const clustered = unitsNeeded(rule, "binary", String(alpha), 1);
  if (clustered) {
    lines.push(
      `Repeats, copies and cases from one source count as one cluster. Then ${unitsText(clustered, "binary", "cluster")}.`,
    );
  }
  if (gain !== null && loss !== null) {
    lines.push(
      `True effect: ${effectText(effect, "binary")}, with ${percent(gain)} of pairs gained and ${percent(loss)} lost.`,
    );
  }
  return lines.join("\n");
}

function never(rule: Rule, reason: NonNullable<Plan["reason"]>): string {
  const start = `No number of pairs keeps power at ${percent(usualPower)}`;
  if (reason === "too-many") return `${start} in practice: the true effect is too near the threshold.`;
  if (!termsOf(rule).claimsGain) {
    const harm = reason === "at-threshold" ? "equals" : "exceeds";
    return `${start}: the true harm ${harm} the margin, so no-harm would be a false verdict, and its chance stays within alpha.`;
  }
  if (Number(termsOf(rule).bar) === 0 || reason === "under-threshold") {
    const where = reason === "at-threshold" ? "is zero" : "is under min_effect";
    const fix = Number(termsOf(rule).bar) > 0 ? " If a smaller gain is worth having, lower --min-effect." : "";
    return `${start}: the true effect ${where}, so more pairs don't make helps likely.${fix}`;
  }
  return `${start}: the true effect equals min_effect, so power tends to one half. Set --min-effect below the effect that you expect.`;
}
