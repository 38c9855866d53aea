import { termsOf } from "../../protocols/rule.ts";
import { totalsOf, type Units } from "../../stats/bootstrap.ts";
import { compare } from "./compare.ts";
import type { Comparison, Pair, Question } from "./comparison.ts";
import { methodOf } from "./methods.ts";
import { tally } from "./tally.ts";

export interface Dominance {
  cluster: string;
  /** Of the effect, this is above 1 where the other clusters together point the other way. */
  share: number;
  of: "pairs" | "effect";
  /** The same question, without that cluster. */
  without: Comparison;
}

/**
 * The cluster that supplies much of the effect (half) or else of the pairs (a third), and at least twice an equal
 * share or three quarters. An effect that the data can't tell from zero has no shares worth a warning.
 */
export function dominantCluster(question: Question, pairs: readonly Pair[]): Dominance | undefined {
  const counts = tally(question, pairs);
  const { sizes, names } = counts;
  if (names.length < 2 || sizes.length === counts.pairs) return undefined;
  const largest = (
    shares: Float64Array,
    least: number,
    of: Dominance["of"],
  ): Omit<Dominance, "without"> | undefined => {
    const share = shares.reduce((most, next) => Math.max(most, next));
    const cluster = names[shares.indexOf(share)];
    const much = share >= Math.max(least, Math.min(0.75, 2 / names.length));
    return much && cluster !== undefined ? { cluster, share, of } : undefined;
  };
  const byEffect = termsOf(question.rule).compares
    ? largest(effectShares(methodOf(question).weighted(counts)), 0.5, "effect")
    : undefined;
  const pairShares = sizes.map((size) => size / counts.pairs);
  const found = byEffect && matters(compare(question, pairs)) ? byEffect : largest(pairShares, 1 / 3, "pairs");
  if (!found) return undefined;
  const others = pairs.filter(({ cluster }) => cluster !== found.cluster);
  return { ...found, without: compare(question, others) };
}

/** Whether someone might act on the effect: the clusters show it, or the pairs would seem to. */
function matters({ lower, upper, gained, lost }: Comparison): boolean {
  return (lower ?? 0) > 0 || (upper ?? 0) < 0 || Math.abs(gained - lost) > 2 * Math.sqrt(gained + lost);
}

/** Each cluster's part in the difference of the two sides' means or ratios; they sum to 1. */
function effectShares(units: Units): Float64Array {
  const { arm, armPer, baseline, baselinePer } = totalsOf(units);
  const [armMean, baselineMean] = [arm / armPer, baseline / baselinePer];
  const centre = (armMean + baselineMean) / 2;
  const part = (values: Float64Array, pers: Float64Array, total: number, index: number): number =>
    ((values[index] ?? 0) - centre * (pers[index] ?? 0)) / total;
  return units.arm.map((_, index) => {
    const difference =
      part(units.arm, units.armPer, armPer, index) - part(units.baseline, units.baselinePer, baselinePer, index);
    const share = difference / (armMean - baselineMean);
    return Number.isFinite(share) ? Number(share.toPrecision(12)) : 0;
  });
}
