import { termsOf } from "../../protocols/rule.ts";
import type { Units } from "../../stats/bootstrap.ts";
import type { Pair, Question, Reading } from "./comparison.ts";

export interface Value {
  value: number;
  per: number;
}

interface Span {
  low: number;
  high: number;
}

/** What a guard supposes in place of what is not known. */
export interface Supposing {
  voids?: "gained" | "lost";
  baselineSucceeded?: true;
}

/** The pairs of one comparison, with every gap filled and each cluster summed. */
export interface Tally {
  pairs: number;
  gained: number;
  lost: number;
  void: number;
  /** Pairs in which both sides had the better value; of use on the binary scale only. */
  bothGood: number;
  imputed: { baseline: number; arm: number };
  /** False under a `threshold` rule with no second arm. */
  paired: boolean;
  clustered: boolean;
  /** The clusters, in the order of `units`. */
  names: string[];
  units: Units;
  sizes: Float64Array;
  /** 1 where more is better, else −1. */
  direction: 1 | -1;
  /** The most and least favourable values: yes and no, or else the extremes seen in either arm. */
  best: Value;
  worst: Value;
  /** The least and the most that each side gave, with gaps filled. */
  spans: Record<"arm" | "baseline", Span>;
}

export function directionOf({ rule, better }: Pick<Question, "rule" | "better">): 1 | -1 {
  const { compares, side } = termsOf(rule);
  return (compares ? better === "higher" : side === "at_least") ? 1 : -1;
}

export function isValue(reading: Reading | null | undefined): reading is Exclude<Reading, string> {
  if (typeof reading !== "object" || reading === null) return false;
  return Number.isFinite(reading.value) && Number.isFinite(reading.per ?? 1);
}

export function isVoid({ rule }: Pick<Question, "rule">, { arm, baseline }: Pair): boolean {
  return arm === null || baseline === null || (baseline === undefined && termsOf(rule).compares);
}

function extremes(question: Question, pairs: readonly Pair[]): { low: Value; high: Value } {
  if (question.scale === "binary") return { low: { value: 0, per: 1 }, high: { value: 1, per: 1 } };
  const low = { value: Infinity, per: -Infinity };
  const high = { value: -Infinity, per: Infinity };
  const see = (reading: Pair["baseline"]): void => {
    if (!isValue(reading)) return;
    const per = question.scale === "ratio" ? (reading.per ?? 1) : 1;
    low.value = Math.min(low.value, reading.value);
    low.per = Math.max(low.per, per);
    high.value = Math.max(high.value, reading.value);
    high.per = Math.min(high.per, per);
  };
  for (const pair of pairs) {
    see(pair.baseline);
    see(pair.arm);
  }
  if (low.value <= high.value) for (const { wasted = -Infinity } of pairs) high.value = Math.max(high.value, wasted);
  return low.value <= high.value ? { low, high } : { low: { value: 0, per: 1 }, high: { value: 0, per: 1 } };
}

export function tally(question: Question, pairs: readonly Pair[], supposing: Supposing = {}): Tally {
  const direction = directionOf(question);
  const { low, high } = extremes(question, pairs);
  const [worst, best] = direction === 1 ? [low, high] : [high, low];
  const perOf = (reading: { per?: number }): number => (question.scale === "ratio" ? (reading.per ?? 1) : 1);
  const column = (): Float64Array => new Float64Array(pairs.length);
  const [arms, armPers, baselines, baselinePers, sizes] = [column(), column(), column(), column(), column()];
  const counts = { pairs: 0, gained: 0, lost: 0, void: 0, bothGood: 0, imputed: { baseline: 0, arm: 0 } };
  const clusters = new Map<string, number>();
  const spans = { arm: { low: Infinity, high: -Infinity }, baseline: { low: Infinity, high: -Infinity } };
  let units = 0;

  for (const pair of pairs) {
    let arm: Exclude<Reading, string> = worst;
    let baseline: Exclude<Reading, string> = supposing.baselineSucceeded ? best : worst;
    if (isVoid(question, pair)) {
      counts.void++;
      if (!supposing.voids) continue;
      [arm, baseline] = supposing.voids === "gained" ? [best, worst] : [worst, best];
    } else {
      if (isValue(pair.arm)) arm = pair.arm;
      else counts.imputed.arm++;
      if (isValue(pair.baseline)) baseline = pair.baseline;
      else if (pair.baseline !== undefined) counts.imputed.baseline++;
    }

    counts.pairs++;
    widen(spans.arm, arm.value);
    widen(spans.baseline, baseline.value);
    const gain = direction * (arm.value * perOf(baseline) - baseline.value * perOf(arm));
    if (pair.baseline !== undefined && gain > 0) counts.gained++;
    if (pair.baseline !== undefined && gain < 0) counts.lost++;
    if (gain === 0 && arm.value === best.value) counts.bothGood++;

    let unit = pair.cluster === undefined ? undefined : clusters.get(pair.cluster);
    if (unit === undefined) {
      unit = units++;
      if (pair.cluster !== undefined) clusters.set(pair.cluster, unit);
    }
    sizes[unit] = (sizes[unit] ?? 0) + 1;
    arms[unit] = (arms[unit] ?? 0) + arm.value;
    armPers[unit] = (armPers[unit] ?? 0) + perOf(arm);
    baselines[unit] = (baselines[unit] ?? 0) + baseline.value;
    baselinePers[unit] = (baselinePers[unit] ?? 0) + perOf(baseline);
  }

  const used = (values: Float64Array): Float64Array => values.subarray(0, units);
  return {
    ...counts,
    paired: pairs.some((pair) => pair.baseline !== undefined),
    clustered: pairs.some((pair) => pair.cluster !== undefined),
    names: [...clusters.keys()],
    units: { arm: used(arms), armPer: used(armPers), baseline: used(baselines), baselinePer: used(baselinePers) },
    sizes: used(sizes),
    direction,
    best,
    worst,
    spans,
  };
}

function widen(span: Span, value: number): void {
  span.low = Math.min(span.low, value);
  span.high = Math.max(span.high, value);
}

/** The size of the cluster that a pair drawn at random is in, on average. */
export function typicalSize({ sizes, pairs }: Tally): number {
  return sizes.reduce((sum, size) => sum + size * size, 0) / pairs;
}
