import { armNamed, isEvidence } from "../../protocols/protocol.ts";
import type { Facts } from "../../studies/schedule.ts";
import { holds } from "../../studies/verdicts/combine.ts";
import type { Verdict } from "../../studies/verdicts/comparison.ts";
import { sentence } from "../sentence.ts";
import type { StageFindings } from "./stage.ts";

const leads: Record<Verdict, (arm: string) => string> = {
  helps: (arm) => `Adopt ${arm}: it helps.`,
  meets: (arm) => `${arm} meets its registered thresholds.`,
  "no-harm": (arm) => `${arm} passed its test of no harm; no gain is claimed.`,
  inconclusive: (arm) => `This study does not settle whether to adopt ${arm}.`,
  "too-small": (arm) => `${arm} is better, but by less than was asked.`,
  "does-not-help": (arm) => `Do not adopt ${arm} for this purpose: it does not help as much as was asked.`,
  misses: (arm) => `Do not adopt ${arm}: it misses a registered threshold.`,
  harms: (arm) => `Do not adopt ${arm}: it harms.`,
};

/** Whether an arm passed a replication stage; null if it never ran in one. */
export function wasReplicated(stages: readonly StageFindings[], arm: string): boolean | null {
  const tried = stages.filter(
    ({ role, decided, comparisons }) =>
      role === "replication" && decided && comparisons.some((each) => each.arm === arm),
  );
  return tried.length > 0 ? tried.every(({ passed }) => passed.includes(arm)) : null;
}

/** What to do, and on what evidence, for the study's best arm. */
export function answerOf({ protocol, state }: Facts, stages: readonly StageFindings[]): string {
  const { end, paused } = state;
  const notEvidence = "That is not evidence for or against the hypothesis.";
  if (!end)
    return paused
      ? `No verdict yet: the study is paused. ${paused.message}`
      : "No verdict yet: the study has not ended.";
  if (end.verdict === "halted")
    return `The study was halted before its verdict. ${notEvidence} The reason given: ${end.reason}`;
  if (end.verdict === "void") {
    return `The study is void: faults of the apparatus took more than a fifth of the pairs of stage "${stages.at(-1)?.id}". ${notEvidence} Mend them, and register it again.`;
  }
  const evidence = stages.filter(isEvidence);
  if (evidence.length === 0) return "This study had only a pilot, which proves nothing. Register a test stage.";

  const { verdict } = end;
  const [arm = "", ...equals] = end.arms.filter((each) => each.verdict === verdict).map((each) => each.arm);
  const own = evidence.filter(({ comparisons }) => comparisons.some((each) => each.arm === arm));
  const deciding = holds(verdict)
    ? own.find((stage) => stage.comparisons.some((each) => each.arm === arm && each.verdict === verdict))
    : own.at(-1);
  const comparison = deciding?.comparisons.find((each) => each.arm === arm && each.verdict === verdict);
  const { against } = armNamed(protocol, arm);
  const name = against && against !== protocol.arms[0]?.name ? `"${arm}" over "${against}"` : `"${arm}"`;
  const passedBefore = own.filter((stage) => stage !== deciding).map(({ id }) => `"${id}"`);
  const history = holds(verdict)
    ? wasReplicated(stages, arm)
      ? "The result was replicated on fresh cases."
      : "The result has not been replicated."
    : passedBefore.length > 0 && `It passed stage ${passedBefore.join(" and ")}, but not "${deciding?.id}".`;
  const others =
    equals.length > 0 &&
    `The verdict on ${equals.map((each) => `"${each}"`).join(" and ")} is the same; the study does not rank them.`;
  return [leads[verdict](name), comparison && sentence(comparison), history, others].filter(Boolean).join(" ");
}
