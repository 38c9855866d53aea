import { termsOf } from "../../../protocols/rule.ts";
import type { Question } from "../comparison.ts";
import type { Tally } from "../tally.ts";

/** The least and the most that a unit's value is taken to be. */
export type Extremes = [least: number, most: number];

/** What a known range allows: the range itself for an arm's own mean, and its width either way for a gain. */
export function extremesOfRange({ rule, range }: Pick<Question, "rule" | "range">): Extremes | undefined {
  if (!range) return undefined;
  const [low, high] = [Number(range[0]), Number(range[1])];
  return termsOf(rule).compares ? [low - high, high - low] : [low, high];
}

/** A number with no range has no true extremes, so the values seen stand in for them. */
export function extremesSeen({ rule }: Question, tally: Tally): Extremes {
  const { compares, claimsGain } = termsOf(rule);
  const { direction, spans } = tally;
  // With no other arm to give a scale, a value may fall to zero or rise to twice the largest.
  if (!compares) return [Math.min(0, 2 * spans.arm.low), Math.max(0, 2 * spans.arm.high)];
  const ends = [spans.arm.low - spans.baseline.high, spans.arm.high - spans.baseline.low].map((end) => direction * end);
  // Each arm's worst value against the other's best, which is never taken to be better than a tie.
  return [claimsGain ? Math.min(0, ...ends) : -widestGap(tally), Math.max(0, ...ends)];
}

/**
 * The extreme for a verdict that rules something out. Arms that tie give no hint of how far one could fall, so it
 * spans the values of both, and zero where that is a bad value or the only other one in sight.
 */
export function widestGap({ direction, best, worst }: Tally): number {
  const floor = direction === 1 ? Math.min(0, worst.value) : worst.value;
  return Math.abs(best.value - floor) || Math.abs(best.value);
}
