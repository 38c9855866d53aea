import type { Units } from "../../stats/bootstrap.ts";
import type { Evidence } from "../../stats/rules/kind.ts";
import type { Question } from "./comparison.ts";
import { binaryEvidence } from "./method-1/binary.ts";
import { numericEvidence } from "./method-1/numeric.ts";
import { rateEvidence } from "./method-2/binary.ts";
import { meanEvidence } from "./method-2/numeric.ts";
import { equalUnits } from "./method-2/units.ts";
import type { Tally } from "./tally.ts";

type Test = (question: Question, tally: Tally, alpha: number) => Evidence;

/** A way to get from pairs to a p and bounds. Stored verdicts are checked against it, so a released one never changes. */
export interface Method {
  binary: Test;
  numeric: Test;
  ratio: Test;
  /** The units as its estimate weighs them. */
  weighted(tally: Tally): Units;
  /** A pass on a number with a range must also hold with each crash at the range's worst end. */
  triesWorstCrashes: boolean;
  /** The baseline's crashes count against the size of a gain only where they exceed the arm's by more than chance. */
  matchesCrashes: boolean;
  /** The futility rule lets an arm go on while a small gain is in sight but not yet shown. */
  awaitsSmallGain: boolean;
}

const methods: Record<Question["method"], Method> = {
  1: {
    binary: binaryEvidence,
    numeric: numericEvidence,
    ratio: numericEvidence,
    weighted: ({ units }) => units,
    triesWorstCrashes: false,
    matchesCrashes: false,
    awaitsSmallGain: false,
  },
  2: {
    binary: rateEvidence,
    numeric: meanEvidence,
    ratio: meanEvidence,
    weighted: equalUnits,
    triesWorstCrashes: true,
    matchesCrashes: true,
    awaitsSmallGain: true,
  },
};

export function methodOf({ method }: Pick<Question, "method">): Method {
  return methods[method];
}
