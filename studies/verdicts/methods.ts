import type { Evidence } from "../../stats/rules/kind.ts";
import type { Question } from "./comparison.ts";
import { binaryEvidence } from "./method-1/binary.ts";
import { numericEvidence } from "./method-1/numeric.ts";
import type { Tally } from "./tally.ts";

/** A way to get from pairs to a p and bounds. Stored verdicts are checked against it, so a released one never changes. */
export interface Method {
  evidence(question: Question, tally: Tally, alpha: number): Evidence;
}

const first: Method = {
  evidence: (question, tally, alpha) =>
    (question.scale === "binary" ? binaryEvidence : numericEvidence)(question, tally, alpha),
};

const methods: Record<NonNullable<Question["method"]>, Method> = { 1: first, 2: first };

export function methodOf({ method = 1 }: Pick<Question, "method">): Method {
  return methods[method];
}
