import { labelOf, selects } from "../../protocols/labels.ts";
import { type Outcome, outcomeNamed, type Role, scaleOf } from "../../protocols/protocol.ts";
import type { Scale } from "../../protocols/rule.ts";
import { activity, compareArm } from "../../studies/decide.ts";
import type { Agreement, Conditions, Decision } from "../../studies/events.ts";
import { pairsOf, readingOf } from "../../studies/pairs.ts";
import { Plan } from "../../studies/plan.ts";
import { armsRun, type Course, type Slot, trialAt } from "../../studies/schedule.ts";
import { compare } from "../../studies/verdicts/compare.ts";
import type { Comparison } from "../../studies/verdicts/comparison.ts";
import { type Dominance, dominantCluster } from "../../studies/verdicts/dominance.ts";
import { blames } from "../../trials/fault.ts";
import { stopText } from "../../trials/stops.ts";

export interface ArmFindings {
  arm: string;
  /** Null for an arm that is only compared with. */
  verdict: Decision["verdict"];
  trials: number;
  void: number;
  /** Each way that its trials stopped, with the error text of the first that stopped so. */
  stops: { stop: string; count: number; error?: string }[];
  faults: { fault: string; blames: string; count: number; message: string }[];
  /** Trials in which a model's answer was cut off. */
  truncated: number;
  tokens: number;
  dollars: number;
  activity?: { active: number; trials: number };
  /** Its outputs were those of the arm that it is compared with, in every pair. */
  identical?: true;
  /** The outcomes that no rule of the stage decides, over the trials that gave a value. */
  others: { outcome: string; scale: Scale; trials: number; mean: number | null }[];
}

type Described = Pick<
  Comparison,
  "arm" | "outcome" | "scale" | "pairs" | "gained" | "lost" | "means" | "effect" | "lower" | "upper"
>;

export interface StageFindings {
  id: string;
  role: Role;
  /** Null until it is decided, and for a screen. */
  verdict: Decision["verdict"];
  decided: boolean;
  comparisons: Comparison[];
  ranking?: Decision["ranking"];
  /** The arms that went on from it. */
  passed: string[];
  arms: ArmFindings[];
  /** Described, and never tested. */
  subgroups: (Described & { label: string; value: string })[];
  dominant: Dominance[];
  judges: Agreement[];
  conditions: Omit<Conditions, "stage"> & { started: string; answered: Record<string, string> };
}

/** Outcomes are left out until the stage is decided. */
export function stageFindings(course: Course): StageFindings {
  const { protocol, stage, state, judged } = course;
  const { decision, conditions } = state;
  const plan = new Plan(course);
  const slots = new Map(armsRun(protocol, stage, judged).map((arm): [string, Slot[]] => [arm, []]));
  for (const job of plan.jobs()) slots.get(job.arm)?.push(...job.slots);
  const isClustered = decision?.comparisons.some(({ clusters }) => clusters !== undefined);
  const needsPairs = decision && !stage.screen && (isClustered || stage.subgroups.length > 0);
  const asked = needsPairs ? judged.flatMap((arm) => compareArm(plan, arm)) : [];
  const { stage: _, ...started } = conditions;

  return {
    id: stage.id,
    role: stage.role,
    verdict: decision?.verdict ?? null,
    decided: decision !== undefined,
    comparisons: decision?.comparisons ?? [],
    ranking: decision?.ranking,
    passed: decision?.arms.filter(({ goes_on }) => goes_on).map(({ arm }) => arm) ?? [],
    arms: [...slots].map(([arm, own]) => armFindings(plan, arm, own)),
    subgroups: stage.subgroups.flatMap((label) =>
      asked.flatMap(({ question }) => {
        const outcome = outcomeNamed(protocol, question.outcome);
        const all = plan.slotsOf(question.arm).filter(({ item }) => selects(outcome, item));
        const valueAt = ({ item }: Slot): string => labelOf(item, label) ?? "";
        return [...new Set(all.map(valueAt))].sort().map((value) => {
          const part = pairsOf(
            course,
            all.filter((slot) => valueAt(slot) === value),
            question.arm,
            outcome,
          );
          const { arm, scale, pairs, gained, lost, means, effect, lower, upper } = compare(question, part);
          return { label, value, arm, outcome: outcome.name, scale, pairs, gained, lost, means, effect, lower, upper };
        });
      }),
    ),
    dominant: asked.flatMap(({ question, pairs }) => dominantCluster(question, pairs) ?? []),
    judges: state.agreements,
    conditions: { ...started, started: state.startedAt, answered: Object.fromEntries(state.answered) },
  };
}

function armFindings(plan: Plan, arm: string, slots: readonly Slot[]): ArmFindings {
  const { course } = plan;
  const { protocol, stage, state } = course;
  const trials = slots.flatMap((slot) => trialAt(course, slot, arm) ?? []).filter(({ settled }) => settled);
  const runs = trials.flatMap((trial) => (trial.void ? [] : (trial.run ?? [])));
  const stops = new Map<string, ArmFindings["stops"][number]>();
  for (const run of runs) {
    const stop = stopText(run);
    const seen = stops.get(stop) ?? { stop, count: 0, error: run.error };
    stops.set(stop, { ...seen, count: seen.count + 1 });
  }
  const isJudged = state.decision !== undefined && !stage.screen && course.judged.includes(arm);
  const against = protocol.arms.find(({ name }) => name === arm)?.against;
  const isSame = (slot: Slot): boolean => {
    const [own, other] = [arm, against ?? arm].map((side) => trialAt(course, slot, side)?.run);
    return !own || !other || (own.output === other.output && own.exit === other.exit && own.stop === other.stop);
  };
  const undecided = protocol.outcomes.filter(({ name }) => !stage.decide.some(({ outcome }) => outcome === name));

  return {
    arm,
    verdict: state.decision?.arms.find((each) => each.arm === arm)?.verdict ?? null,
    trials: trials.length,
    void: trials.length - runs.length,
    stops: [...stops.values()].sort((a, b) => b.count - a.count),
    faults: [...(state.faults.get(arm) ?? [])].map(([fault, seen]) => ({ fault, blames: blames[fault], ...seen })),
    truncated: runs.filter(({ models }) => models?.truncated).length,
    tokens: runs.reduce((sum, { models }) => sum + (models?.tokens ?? 0), 0),
    dollars: runs.reduce((sum, { models }) => sum + (models?.dollars ?? 0), 0),
    activity: isJudged ? activity(plan, arm) : undefined,
    identical: (isJudged && Boolean(against) && plan.slotsOf(arm).every(isSame)) || undefined,
    others: state.decision ? undecided.map((outcome) => meanOf(course, arm, slots, outcome)) : [],
  };
}

function meanOf(course: Course, arm: string, slots: readonly Slot[], outcome: Outcome): ArmFindings["others"][number] {
  const readings = slots
    .filter(({ item }) => selects(outcome, item))
    .map((slot) => readingOf(trialAt(course, slot, arm), outcome))
    .filter((reading) => typeof reading === "object" && reading !== null);
  const per = readings.reduce((sum, reading) => sum + (reading.per ?? 1), 0);
  const total = readings.reduce((sum, { value }) => sum + value, 0);
  return {
    outcome: outcome.name,
    scale: scaleOf(outcome),
    trials: readings.length,
    mean: per === 0 ? null : total / per,
  };
}
