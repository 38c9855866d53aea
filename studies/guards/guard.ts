import type { Arm, Outcome } from "../../protocols/protocol.ts";
import { mcnemarP } from "../../stats/binomial.ts";
import type { TrialState } from "../record/state.ts";
import type { StageRun } from "../schedule/schedule.ts";
import type { Comparison, Pair, Reason } from "../verdicts/comparison.ts";

export type Side = "arm" | "baseline";

/** A pair, with the trials behind it. `baseline` is of the arm that it is compared with, if there is one. */
export type TrialPair = { pair: Pair } & Record<Side, TrialState | undefined>;

/** A comparison that passed, with all that the record knows of its trials. */
export interface Pass {
  stageRun: StageRun;
  arm: Arm;
  outcome: Outcome;
  comparison: Comparison;
  pairs: readonly TrialPair[];
  /** Whether the rule still holds if these trials had crashed. Where they are the baseline's, it is the weaker reading. */
  survivesCrashes(side: Side, crashed: readonly TrialPair[]): boolean;
}

/** Gives the reason why a pass can't stand, if it has one. A guard can only weaken a verdict. */
export type PassGuard = (pass: Pass) => Reason | undefined;

interface Imbalance {
  /** The pairs in which only this side has the trait. */
  alone: TrialPair[];
  /** As many of those as the other side does not match. */
  excess: TrialPair[];
  /** The excess is more than chance would give. */
  isSignificant: boolean;
}

/** How much more often one side's trials have a trait than the other's. */
export function imbalanceOf(
  pairs: readonly TrialPair[],
  side: Side,
  has: (trial: TrialState, pair: TrialPair, side: Side) => unknown,
): Imbalance {
  const other = side === "arm" ? "baseline" : "arm";
  const shows = (pair: TrialPair, at: Side): boolean => Boolean(pair[at] && has(pair[at], pair, at));
  const alone = pairs.filter((pair) => shows(pair, side) && !shows(pair, other));
  const matched = pairs.filter((pair) => shows(pair, other) && !shows(pair, side)).length;
  return { alone, excess: alone.slice(matched), isSignificant: mcnemarP(alone.length, matched) < 0.05 };
}
