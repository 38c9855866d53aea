import { armIn, scaleOf } from "../../protocols/lookup.ts";
import type { Arm } from "../../protocols/protocol.ts";
import { termsOf } from "../../protocols/rule.ts";
import { absent } from "../../trials/regime/regime.ts";
import type { TrialState } from "../record/state.ts";
import { isSuccess } from "../schedule/pairs.ts";
import type { StageRun } from "../schedule/schedule.ts";
import { imbalanceOf, type Pass, type PassGuard, type Side, type TrialPair } from "./guard.ts";
import { studiedStop } from "./studied-limit.ts";

/**
 * A baseline can be broken and still exit 0: a shell hides a failure in a pipeline, and an agent goes on from an
 * answer that was cut off. Such trials are treated as its crashes are, so no pass may rest on them.
 */
export const brokenBaseline: PassGuard = (pass) => {
  const { stageRun, arm, outcome, comparison, pairs, survivesCrashes } = pass;
  if (arm.against === null || !termsOf(comparison.rule).compares) return undefined;
  const isBinary = scaleOf(outcome) === "binary";
  const failed = ({ pair }: TrialPair, side: Side): boolean =>
    !isBinary || !isSuccess(pair[side] ?? "missing", outcome);
  const isAboutTruncation = studiedStop(stageRun.protocol, arm) === "truncated";
  const isCutOff = ({ run }: TrialState): boolean => !isAboutTruncation && Boolean(run?.models?.truncated);
  const reference = armIn(stageRun.protocol, stageRun.stage, arm.against);
  const neverWorked = isBinary && pairs.every((pair) => failed(pair, "baseline"));
  if (neverWorked && (all(pairs, "baseline", isCutOff) || lacksMeans(pass, reference))) return "baseline-crashed";
  if (
    pairs.every((pair) => failed(pair, "baseline")) &&
    all(pairs, "baseline", isSilent) &&
    !all(pairs, "arm", isSilent)
  ) {
    return "baseline-crashed";
  }
  const doubtful = [
    ...imbalanceOf(pairs, "baseline", (trial, pair, side) => isCutOff(trial) && failed(pair, side)).excess,
    ...pairs.filter((pair) => pair.baseline?.run?.no_room && failed(pair, "baseline")),
  ];
  return survivesCrashes("baseline", doubtful) ? undefined : "baseline-crashed";
};

/** Where the baseline succeeds less often than the margin, even an arm that always fails would do no harm. */
export const lowBaseline: PassGuard = ({ outcome, comparison: { verdict, scale, better, means, rule } }) => {
  if (verdict !== "no-harm" || outcome.value.kind === "prefer" || scale !== "binary" || means.baseline === null)
    return undefined;
  const successes = better === "higher" ? means.baseline : 1 - means.baseline;
  return successes <= -Number(termsOf(rule).bar) ? "low-baseline" : undefined;
};

/** It printed error text, and nothing else. */
function isSilent({ run }: TrialState): boolean {
  return Boolean(run?.error);
}

/** Of the trials that completed, if any did. */
export function all(pairs: readonly TrialPair[], side: Side, has: (trial: TrialState) => boolean): boolean {
  const completed = pairs.flatMap((pair) => (pair[side]?.run?.stop === "completed" ? [pair[side]] : []));
  return completed.length > 0 && completed.every(has);
}

/** The programs that an arm's command names, and that were not there. */
export function missingPrograms({ state }: StageRun, { subject }: Arm): string[] {
  const words = new Set(subject.run.flatMap((step) => step.split(/[\s;&|()`]+/)));
  const mayInstall = subject.setup ?? subject.env.PATH;
  return Object.entries(state.conditions.regime)
    .filter(([, { value }]) => value === absent && !mayInstall)
    .map(([fact]) => fact.replace(/^program /, ""))
    .filter((program) => words.has(program));
}

/** It lacks a program, or it never called the model that the arm did. */
function lacksMeans({ stageRun, pairs }: Pass, reference: Arm): boolean {
  const isUncalled = (side: Side): boolean => all(pairs, side, ({ run }) => !run?.models);
  const hasModel = Object.keys(reference.subject.models).length > 0;
  return missingPrograms(stageRun, reference).length > 0 || (hasModel && isUncalled("baseline") && !isUncalled("arm"));
}
