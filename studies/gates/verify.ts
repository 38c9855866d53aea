import canonicalize from "canonicalize";
import type { Digest } from "../../lab/storage/digest.ts";
import { unpackCalls } from "../../models/packed.ts";
import { structuredAnswer } from "../../models/prompt.ts";
import type { Study } from "../study.ts";
import { citablePairs, readCritique } from "./critique.ts";
import type { GateEvent } from "./events.ts";
import { sortReview } from "./review.ts";
import { criticStep, critiqueOf, reviewOf, reviewStep } from "./status.ts";

export function gateFiles(event: GateEvent): [Digest, string][] {
  return "calls" in event ? [[event.calls, "A reviewer's or critic's answer"]] : [];
}

/** What is recorded of the gates, and does not follow from the stored answers. */
export function checkGates(study: Study): string[] {
  const { protocol, state, outputs } = study;
  const answerIn = (calls: Digest): unknown => {
    const call = unpackCalls(outputs.read(calls, "A gate's answer").toString()).at(-1);
    return call && structuredAnswer(call);
  };
  const wrong: string[] = [];
  const review = reviewOf(study);
  if (review && "calls" in review) {
    const sorted = sortReview(answerIn(review.calls), protocol, review.citable);
    if (canonicalize(sorted) !== canonicalize({ objections: review.objections })) wrong.push("the review");
  }
  for (const { name } of protocol.arms) {
    const critique = critiqueOf(study, name);
    if (critique?.protocol !== state.latest || !("calls" in critique)) continue;
    const { refutes, reason, trials, calls } = critique;
    const read = readCritique(
      answerIn(calls),
      citablePairs(study, name).map(({ id }) => id),
    );
    if (canonicalize(read) !== canonicalize({ refutes, reason, trials })) wrong.push(`the critique of "${name}"`);
  }
  const { end } = state;
  if (end && "arms" in end && (reviewStep(study) ?? criticStep(study, end))) {
    wrong.push("the study's end, which came before its gates were passed");
  }
  return wrong;
}
