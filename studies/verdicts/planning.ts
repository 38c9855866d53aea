import type { Decimal, Rule, Scale } from "../../protocols/rule.ts";
import { clopperPearson } from "../../stats/binomial.ts";
import { firstWhere } from "../../stats/calculus.ts";
import { normalQuantile } from "../../stats/distributions.ts";
import { dividedAlpha } from "../../stats/exact.ts";
import { meldedWithin } from "../../stats/melded.ts";
import { type PowerRule, pairsNeeded, usualPower } from "../../stats/power.ts";
import type { Comparison } from "./comparison.ts";
import { negligibleGain } from "./ruling.ts";

const maxUnits = 1e9;

/**
 * Whether the best data imaginable would meet the rule with this many independent units, and the least number with
 * which they would (undefined if none). `clustered` says that a unit holds more than one pair.
 */
export function canPass(
  rule: Rule,
  scale: Scale,
  units: number,
  alpha: Decimal,
  arms: number,
  clustered = false,
): { possible: boolean; least: number | undefined } {
  const least = minUnits(rule, scale, dividedAlpha(alpha, arms), clustered);
  return { possible: least !== undefined && units >= least, least };
}

function minUnits(rule: Rule, scale: Scale, alpha: number, clustered: boolean): number | undefined {
  const first = (passes: (units: number) => boolean): number | undefined => {
    const least = firstWhere(passes, 1, maxUnits);
    return least > maxUnits ? undefined : least;
  };
  const testable = (units: number): boolean => 2 ** -units < alpha;
  if (rule.rule === "helps") return scale === "binary" && Number(rule.min_effect) > 1 ? undefined : first(testable);
  if (scale !== "binary") return rule.by === "estimate" ? 1 : first(testable);
  if (rule.rule === "no-harm") {
    const margin = Number(rule.margin);
    if (rule.by === "estimate" || margin >= 1) return 1;
    return first(clustered ? testable : (units) => meldedWithin(units, 0, units, alpha, margin));
  }
  const value = Number(rule.value);
  const bound = (successes: number, units: number): { lower: number; upper: number } =>
    rule.by === "estimate" ? { lower: 1, upper: 0 } : clopperPearson(successes, units, alpha);
  return first((units) =>
    rule.side === "at_least" ? bound(units, units).lower >= value : bound(0, units).upper <= value,
  );
}

/**
 * About how many independent cases in all (clusters, where there are any) would settle an open question four times
 * in five, if the rates seen are the true ones. Undefined if it is settled, or if more of the same would not do.
 */
export function casesToSettle(comparison: Comparison): number | undefined {
  const { reason, rule, scale, pairs, clusters = pairs, alpha, means } = comparison;
  if ((reason !== "underpowered" && reason !== "size-unsettled") || means.arm === null) return undefined;
  if (rule.rule !== "threshold" && means.baseline === null) return undefined;
  let ways: (number | undefined)[];
  if (scale !== "binary" || (clusters < pairs && rule.rule !== "threshold")) ways = byWidth(comparison);
  else if (rule.rule === "threshold") ways = [byRate(comparison.effect, Number(rule.value), alpha)];
  else ways = byPower(comparison, rule);
  const cases = Math.min(...ways.map((way) => way ?? Infinity));
  const least = minUnits(rule, scale, alpha, clusters < pairs) ?? 1;
  return cases > maxUnits ? undefined : Math.max(Math.ceil(cases), least, clusters + 1);
}

/** Each way that the question could close: the rule holds, harm is shown, or the gain asked for is excluded. */
function byPower({ gained, lost, pairs, alpha }: Comparison, rule: PowerRule): (number | undefined)[] {
  const rates = { gain: gained / pairs, loss: lost / pairs };
  const reversed = { gain: rates.loss, loss: rates.gain };
  const holding = pairsNeeded(rule, rates, alpha);
  const harming = (): number | undefined => pairsNeeded({ rule: "helps", min_effect: "0" }, reversed, alpha);
  if (rule.rule === "no-harm") return [holding ?? harming()];
  const margin = String(Math.max(Number(rule.min_effect), negligibleGain));
  const excluding = pairsNeeded({ rule: "no-harm", margin, by: "bound" }, reversed, alpha);
  return [holding, excluding];
}

function byRate(rate: number, target: number, alpha: number): number | undefined {
  const [seen, asked] = rate > target ? [rate, target] : [1 - rate, 1 - target];
  if (seen - asked < 1e-12) return undefined;
  const spread = normalQuantile(usualPower) * Math.sqrt(seen * (1 - seen));
  const clears = (units: number): boolean =>
    clopperPearson(Math.max(0, units * seen - spread * Math.sqrt(units)), units, alpha).lower >= asked;
  const most = 1e7;
  const least = firstWhere(clears, 1, most);
  return least > most ? undefined : least;
}

/** Bounds close in on the estimate with the square root of the units, or in proportion while all pairs tie. */
function byWidth(comparison: Comparison): (number | undefined)[] {
  const { rule, scale, effect, lower, pairs, clusters = pairs, gained, lost, alpha } = comparison;
  const upper = comparison.upper_if_rare === undefined ? comparison.upper : comparison.upper_if_rare;
  const testable = Math.floor(-Math.log2(alpha)) + 1;
  // Too few units give no bounds to scale: all that can be said is how many would give some.
  if (clusters < testable) return [testable];
  const zAlpha = -normalQuantile(alpha);
  const zPower = normalQuantile(usualPower);
  const scaled = (bound: number | null, gap: number, z = zAlpha + zPower): number | undefined => {
    if (bound === null || gap <= 1e-12 * Math.abs(effect)) return undefined;
    const excess = Math.abs(effect - bound) / gap;
    return clusters * (gained + lost === 0 && rule.rule !== "threshold" ? excess : ((excess * z) / zAlpha) ** 2);
  };
  if (rule.rule === "threshold") {
    return [scaled(rule.side === "at_least" ? lower : upper, Math.abs(effect - Number(rule.value)))];
  }
  if (rule.rule === "no-harm") return [scaled(lower, effect + Number(rule.margin)) ?? scaled(upper, -effect)];
  const asked = Number(rule.min_effect);
  const holding = Math.max(scaled(lower, effect) ?? Infinity, scaled(lower, effect - asked, zPower) ?? Infinity);
  return [holding, scaled(upper, Math.max(asked, scale === "binary" ? negligibleGain : 0) - effect)];
}
