import { isDeepStrictEqual } from "node:util";
import type { Digest } from "../../lab/storage/digest.ts";
import type { Conclusion, Pause } from "../record/events.ts";
import { type State, versionOf } from "../record/state.ts";
import type { StudyFacts } from "../schedule/schedule.ts";
import { holds } from "../verdicts/combine.ts";
import type { Topic } from "./events.ts";
import { isBlocked, objectionText } from "./review.ts";
import type { Critiqued, GateTry, Reviewed } from "./state.ts";

/** How often one model is asked one question. */
export const maxTries = 3;

export type ReviewStatus = "none" | "awaited" | "passed" | "blocked" | "overruled";
export type CriticStatus = "none" | "awaited" | "stands" | "refuted";
export type GateStep = { kind: "gate"; topic: Topic } | { kind: "pause"; pause: Pause };

/** Whether a version asks what the newest does. Another title, limitation or budget is no new question for a gate. */
function isCurrent(state: State, hash: Digest): boolean {
  const [then, now] = [versionOf(state, hash), versionOf(state, state.latest)];
  return then.stages === now.stages && then.protocol.hypothesis === now.protocol.hypothesis;
}

/** The first answer is the answer, whatever a record holds after it. */
export function reviewOf({ state }: StudyFacts): Reviewed | undefined {
  return state.gates.reviews.find(({ protocol }) => isCurrent(state, protocol));
}

/** A refutation outweighs any other answer, and outlives any amendment. */
export function critiqueOf({ state }: StudyFacts, arm: string): Critiqued | undefined {
  const own = state.gates.critiques.filter((each) => each.arm === arm);
  return own.find(({ refutes }) => refutes) ?? own.find(({ protocol }) => isCurrent(state, protocol));
}

export function triesAt({ state }: StudyFacts, { role, arm }: Topic): GateTry[] {
  return state.gates.tries.filter((each) => isCurrent(state, each.protocol) && each.role === role && each.arm === arm);
}

/** Whether the role's present model has had all its tries. */
export function isExhausted(facts: StudyFacts, topic: Topic): boolean {
  const present = facts.state.gates.models[topic.role].at(-1);
  return triesAt(facts, topic).filter(({ model }) => isDeepStrictEqual(model, present)).length >= maxTries;
}

export function reviewStatus(facts: StudyFacts): ReviewStatus {
  const { overrules, models } = facts.state.gates;
  if (overrules.some(({ protocol }) => isCurrent(facts.state, protocol))) return "overruled";
  const review = reviewOf(facts);
  if (review) return isBlocked(review) ? "blocked" : "passed";
  return models.reviewer.length > 0 ? "awaited" : "none";
}

/** No trial runs until this gives nothing. */
export function reviewStep(facts: StudyFacts): GateStep | undefined {
  const status = reviewStatus(facts);
  if (status === "awaited") return { kind: "gate", topic: { role: "reviewer" } };
  const review = reviewOf(facts);
  if (status !== "blocked" || !review) return undefined;
  const { id } = facts.protocol;
  const where = "from" in review ? `this same design in the study "${review.from}"` : "the protocol";
  // Every tick records the pause anew, so it holds only the first few. The findings have them all.
  const grounds = review.objections
    .filter(({ blocks }) => blocks)
    .slice(0, 3)
    .map(objectionText);
  const message = [`The reviewer (${review.model}) blocked ${where}.`, ...grounds].join("\n");
  const hint = `Fix the draft, then \`lab amend ${id} FILE --reason TEXT\`. If the reviewer is wrong, \`lab overrule ${id} --reason TEXT\`.`;
  return { kind: "pause", pause: { code: "review-blocked", message, hint } };
}

/** The arms whose results go before the critic. */
export function passingArms({ arms }: Conclusion): string[] {
  return arms.filter(({ verdict }) => holds(verdict)).map(({ arm }) => arm);
}

/** The study does not end until this gives nothing. */
export function criticStep(facts: StudyFacts, conclusion: Conclusion): GateStep | undefined {
  if (facts.state.gates.models.critic.length === 0) return undefined;
  const arm = passingArms(conclusion).find((each) => !critiqueOf(facts, each));
  return arm === undefined ? undefined : { kind: "gate", topic: { role: "critic", arm } };
}

/** The one way in which a critic's answer reaches a verdict: it turns a pass into `refuted`. */
export function withRefutations(facts: StudyFacts, conclusion: Conclusion): Conclusion {
  const refuted = passingArms(conclusion).filter((arm) => critiqueOf(facts, arm)?.refutes);
  if (refuted.length === 0) return conclusion;
  const arms = conclusion.arms.map((each) =>
    refuted.includes(each.arm) ? { ...each, verdict: "refuted" as const } : each,
  );
  if (!holds(conclusion.verdict)) return { ...conclusion, arms };
  const left = (["helps", "meets", "no-harm"] as const).find((pass) => arms.some(({ verdict }) => verdict === pass));
  return { ...conclusion, verdict: left ?? "refuted", arms };
}

export function criticStatus(facts: StudyFacts, arm: string): CriticStatus {
  const critique = critiqueOf(facts, arm);
  if (critique) return critique.refutes ? "refuted" : "stands";
  const { gates, stages, end } = facts.state;
  // A verdict was written without the critic only if the arm did not pass, or no critic was set up.
  if (end && end.verdict !== "halted") return "none";
  const last = stages.get(facts.protocol.stages.at(-1)?.id ?? "")?.decision;
  const isTested = facts.protocol.stages.some(({ role }) => role === "test");
  const hasPassed = isTested && last?.arms.some((each) => each.arm === arm && each.goes_on);
  return hasPassed && gates.models.critic.length > 0 ? "awaited" : "none";
}
