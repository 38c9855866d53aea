import { isDeepStrictEqual as same } from "node:util";
import type { Digest } from "../../lab/storage/digest.ts";
import { conclude } from "../decide.ts";
import type { Conclusion } from "../record/events.ts";
import { type State, versionOf } from "../record/state.ts";
import { type StudyFacts, stageRunsOf, survivors } from "../schedule/schedule.ts";
import { holds } from "../verdicts/combine.ts";

type ArmVerdict = NonNullable<Conclusion["arms"][number]["verdict"]>;

const strength: Record<ArmVerdict, number> = {
  harms: 0,
  refuted: 1,
  misses: 2,
  "does-not-help": 3,
  "too-small": 4,
  void: 5,
  inconclusive: 6,
  "no-harm": 7,
  meets: 8,
  helps: 9,
};

function weakest(first: ArmVerdict, ...others: ArmVerdict[]): ArmVerdict {
  return others.reduce((a, b) => (strength[b] < strength[a] ? b : a), first);
}

/** A study as one of its versions sees it. */
export function atVersion(state: State, hash: Digest): StudyFacts {
  const { protocol, stages } = versionOf(state, hash);
  return { protocol, hash, state: { ...state, current: hash, stages } };
}

/** Whether every stage that this version needs is decided. */
export function isFinished(facts: StudyFacts): boolean {
  const stageRuns = stageRunsOf(facts);
  if (!stageRuns.at(-1)?.state.decision) return false;
  return stageRuns.length === facts.protocol.stages.length || survivors(facts.protocol, stageRuns).length === 0;
}

/** The earlier versions that the verdict can be no stronger than: those that a post hoc amendment left behind. */
export function binding(state: State): Digest[] {
  let bound: Digest[] = [];
  let isPostHoc = false;
  for (const { from, kind, substantive } of state.amendments) {
    const { stages } = versionOf(state, from);
    const others = bound.filter((hash) => versionOf(state, hash).stages !== stages);
    if (kind === "refinement") [bound, isPostHoc] = [others, false];
    // A post hoc version that was replaced before it ran anything has hidden nothing.
    else if (kind === "post-hoc" && substantive && (!isPostHoc || stages.size > 0))
      [bound, isPostHoc] = [[...others, from], true];
  }
  return bound;
}

/** The version to work on once the one in force is done: a binding one with no verdict yet, and last the newest. */
export function nextVersion(state: State): Digest {
  const isOwed = (hash: Digest): boolean => !versionOf(state, hash).abandoned && !isFinished(atVersion(state, hash));
  return binding(state).find(isOwed) ?? state.latest;
}

/** A version's own verdicts. One that could not be finished has shown nothing, so no arm passes it. */
export function concludeVersion(facts: StudyFacts): Conclusion {
  const own = conclude(facts);
  if (isFinished(facts)) return own;
  const arms = own.arms.map(({ arm, verdict }) => ({ arm, verdict: verdict && weakest(verdict, "inconclusive") }));
  return { verdict: holds(own.verdict) ? "inconclusive" : own.verdict, arms };
}

/** What a study ends as, once its newest version and all that bind it are done. */
export function finalVerdict({ state }: Pick<StudyFacts, "state">): Conclusion {
  const facts = atVersion(state, state.latest);
  const own = conclude(facts);
  const bound = binding(state).map((hash) => concludeVersion(atVersion(state, hash)));
  const arms = own.arms.map(({ arm, verdict }) => {
    // An arm that a binding version lacks, or screened out, did not pass it.
    const caps = bound.map((other) => verdictIn(other, arm) ?? "inconclusive");
    return { arm, verdict: verdict && weakest(verdict, ...caps, ...unrefined(facts, arm)) };
  });

  const [best = "inconclusive"] = arms.flatMap((arm) => arm.verdict ?? []).sort((a, b) => strength[b] - strength[a]);
  const verdict = weakest(best, ...[own, ...bound].map((each) => each.verdict as ArmVerdict));
  if (verdict !== "misses") return { verdict, arms };
  const left = refinementsLeft(state);
  return left > 0 ? { verdict, arms, refinements_left: left } : { verdict: "killed", arms };
}

function verdictIn({ arms }: Conclusion, name: string): ArmVerdict | undefined {
  return arms.find(({ arm }) => arm === name)?.verdict ?? undefined;
}

/** A refinement runs every arm afresh, which must be no second chance for one that it left as it was. */
function unrefined({ protocol, state }: StudyFacts, arm: string): ArmVerdict[] {
  const subjectIn = ({ arms }: StudyFacts["protocol"]): unknown => arms.find(({ name }) => name === arm)?.subject;
  return state.amendments
    .filter(({ kind }) => kind === "refinement")
    .map(({ from }) => atVersion(state, from))
    .filter((earlier) => same(subjectIn(earlier.protocol), subjectIn(protocol)))
    .map((earlier) => verdictIn(conclude(earlier), arm) ?? "inconclusive");
}

/** The number can't be raised post hoc. */
function refinementsLeft(state: State): number {
  const allowed = [state.latest, ...binding(state)].map((hash) => versionOf(state, hash).protocol.refinements ?? 1);
  return Math.min(...allowed) - state.amendments.filter(({ kind }) => kind === "refinement").length;
}

/** What a halt can't take back: a failure that the study had ended with before it was amended. */
export function standsAtHalt({ conclusions }: State): Conclusion | undefined {
  const last = conclusions.at(-1);
  return last && last.verdict !== "void" && !holds(last.verdict)
    ? { verdict: last.verdict, arms: last.arms }
    : undefined;
}
