import { sum } from "simple-statistics";
import { counted, listText } from "../../common/text.ts";
import type { Safeguard } from "../../lab/settings/outbound.ts";
import { judgesOf } from "../../protocols/measures.ts";
import {
  armNamed,
  isEvidence,
  type Judge,
  type Measure,
  outcomeNamed,
  type Protocol,
  scaleOf,
} from "../../protocols/protocol.ts";
import { termsOf } from "../../protocols/rule.ts";
import { mcnemarP } from "../../stats/binomial.ts";
import { compareFraction } from "../../stats/exact.ts";
import { pairsOf, questionOf } from "../../studies/schedule/pairs.ts";
import { Plan } from "../../studies/schedule/plan.ts";
import { type StudyFacts, stageRunsOf } from "../../studies/schedule/schedule.ts";
import { compare } from "../../studies/verdicts/compare.ts";
import { armText } from "../comparisons/sentence.ts";
import type { Findings } from "../findings/findings.ts";
import { usualAlpha } from "../findings/replication.ts";
import type { ArmFindings, StageFindings } from "../findings/stage.ts";

/** An arm's part in one stage that is evidence. */
interface ArmInStage {
  stage: StageFindings;
  own: ArmFindings;
  other: ArmFindings | undefined;
}

/** What the lab knows that could make this pass false, or its change bad. Each stops a hand-off until it is waived. */
export function safeguardLacks(
  facts: StudyFacts,
  { stages }: Findings,
  arm: string,
): Partial<Record<Safeguard, string>> {
  const { protocol } = facts;
  const { against } = armNamed(protocol, arm);
  const parts = stages.filter(isEvidence).flatMap((stage): ArmInStage[] => {
    const [own, other] = [arm, against].map((name) => stage.arms.find((each) => each.arm === name));
    return own ? [{ stage, own, other }] : [];
  });
  const uncontained = parts.find(({ stage }) => stage.conditions.sandbox === "process")?.stage;
  const pilot = stages.find(
    ({ role, arms }) => role === "pilot" && arms.some((each) => each.arm === arm && each.verdict === "harms"),
  );
  const dangers = [
    whyLeaky(parts),
    pilot && `its pilot, stage "${pilot.id}", found harm`,
    whyWorseElsewhere(facts, arm),
    whyWorseInSubgroup(arm, parts),
    whyUnchecked(protocol),
  ].flatMap((danger) => danger ?? []);
  return {
    calibration: whyUncalibrated(protocol),
    containment: uncontained && `stage "${uncontained.id}" ran as plain processes, which could read the cases' answers`,
    setup: parts.flatMap((part) => doubtsIn(protocol, part))[0] ?? whyUnreached(protocol, arm, parts),
    safety: dangers.length > 0 ? listText(dangers) : undefined,
  };
}

/** What an outcome's value is made of. */
function measuresOf(protocol: Protocol, name: string): Measure[] {
  const { value, per } = outcomeNamed(protocol, name);
  return [value, per ?? []]
    .flat()
    .flatMap((measure) => (measure.kind === "outcome" ? measuresOf(protocol, measure.outcome) : [measure]));
}

function decidedOutcomes({ stages }: Protocol): string[] {
  return [...new Set(stages.filter(isEvidence).flatMap(({ decide }) => decide.map(({ outcome }) => outcome)))];
}

/** An arm that does nothing is the cheapest of all. */
export function whyUnchecked(protocol: Protocol): string | undefined {
  const kinds = decidedOutcomes(protocol).flatMap((outcome) => measuresOf(protocol, outcome).map(({ kind }) => kind));
  const isAllCost = kinds.length > 0 && kinds.every((kind) => ["cost", "tokens", "seconds"].includes(kind));
  return isAllCost ? "its rules ask only about cost or time, so nothing checks that the work is done" : undefined;
}

/** The yes-or-no outcomes that no rule decides, pooled over the stages, with alpha divided among them. */
function whyWorseElsewhere(facts: StudyFacts, arm: string): string | undefined {
  const { protocol } = facts;
  const decided = decidedOutcomes(protocol);
  const others = protocol.outcomes.filter(
    (outcome) => scaleOf(outcome) === "binary" && !decided.includes(outcome.name),
  );
  if (others.length === 0 || armNamed(protocol, arm).against === null) return undefined;
  const plans = stageRunsOf(facts)
    .filter(({ stage, tested }) => isEvidence(stage) && tested.includes(arm))
    .map((stageRun) => new Plan(stageRun));
  for (const outcome of others) {
    let [gained, lost] = [0, 0];
    for (const plan of plans) {
      const question = questionOf(plan.stageRun, arm, {
        outcome: outcome.name,
        rule: { rule: "helps", min_effect: "0" },
      });
      const seen = compare(question, pairsOf(plan.stageRun, plan.caseRepeatsOf(arm), arm, outcome));
      [gained, lost] = [gained + seen.gained, lost + seen.lost];
    }
    if (mcnemarP(lost, gained) <= usualAlpha / others.length)
      return `on ${outcome.name}, which no rule decides, it lost ${counted(lost, "pair")} and gained ${gained}`;
  }
  return undefined;
}

/** Examples measure nothing if a judge that always gave the same answer would agree with enough of them. */
function isMeasured({ calibration }: Judge): boolean {
  if (!calibration) return false;
  const { examples, agreement } = calibration;
  const commonest = Math.max(
    ...[true, false, null].map((constant) => examples.filter(({ answer }) => answer === constant).length),
  );
  return compareFraction(commonest, examples.length, agreement) < 0;
}

export function whyUncalibrated(protocol: Protocol): string | undefined {
  const unmeasured = decidedOutcomes(protocol).filter((outcome) =>
    measuresOf(protocol, outcome)
      .flatMap(judgesOf)
      .some((judge) => !isMeasured(judge)),
  );
  if (unmeasured.length === 0) return undefined;
  return `the judge of ${listText(unmeasured)} was not measured on \`examples\` that a constant answer would fail`;
}

function doubtsIn(protocol: Protocol, { stage, own, other }: ArmInStage): string[] {
  const { arm, activity, remark } = own;
  const { answered } = stage.conditions;
  const before = other ? armNamed(protocol, other.arm).subject.models : {};
  const isUnswapped = Object.entries(armNamed(protocol, arm).subject.models).some(([role, { alias, name }]) => {
    const was = before[role];
    return was && was.name !== name && answered[alias] && answered[alias] === answered[was.alias];
  });
  return [
    activity &&
      activity.active < activity.trials / 2 &&
      `the change was active in only ${activity.active} of ${activity.trials} trials`,
    isUnswapped && "the server answered with one model for both arms",
    remark && (!other || other.remark) && "a grader failed every trial with an error, so it may be broken",
  ].flatMap((doubt) => (doubt ? `in stage "${stage.id}", ${doubt}` : []));
}

/** A new prompt, model or limit reaches the subject through the lab. Any other change may never have been read. */
function whyUnreached(protocol: Protocol, arm: string, parts: readonly ArmInStage[]): string | undefined {
  const { active, subject, changes } = armNamed(protocol, arm);
  const isKnownToReach =
    active || subject.run.length === 0 || changes.every((change) => /^(model|limits)\b/.test(change));
  const hasHelped = parts.some(({ own }) => own.verdict === "helps");
  if (isKnownToReach || hasHelped || !parts.every(({ own }) => own.identical)) return undefined;
  return `${armText(arm)} gave the same output as its reference in every pair, and no \`active\` test shows that its change reached the subject`;
}

function whyLeaky(parts: readonly ArmInStage[]): string | undefined {
  const total = (side: "own" | "other"): number => sum(parts.map((part) => part[side]?.masked ?? 0));
  const [own, other] = [total("own"), total("other")];
  return own > other ? `it gave a secret away in ${own} of its trials, and its reference in ${other}` : undefined;
}

/** One subgroup of many looks harmed by chance, so the harm must show in each test and replication that has it. */
function whyWorseInSubgroup(arm: string, parts: readonly ArmInStage[]): string | undefined {
  const groups = new Map<string, boolean[]>();
  for (const { stage } of parts.filter((part) => part.stage.role !== "confirmation")) {
    for (const { label, value, outcome, upper } of stage.subgroups.filter((each) => each.arm === arm)) {
      const rule = stage.comparisons.find((each) => each.arm === arm && each.outcome === outcome)?.rule;
      if (!rule || !termsOf(rule).compares) continue;
      const allowed = Math.min(0, Number(termsOf(rule).bar));
      const key = `${outcome} where ${label} is "${value}"`;
      groups.set(key, [...(groups.get(key) ?? []), upper !== null && upper < allowed]);
    }
  }
  const [harmed] = [...groups].find(([, seen]) => seen.every(Boolean)) ?? [];
  return harmed && `the bounds show that it harms ${harmed}`;
}
