import type { Stage } from "../protocols/protocol.ts";
import type { Digest } from "../workspace/storage/digest.ts";
import { sourceFor } from "./amendments/fold.ts";
import { nextVersion, standing } from "./amendments/standing.ts";
import { criticStep, type GateStep, reviewStep } from "./gates/standing.ts";
import type { Pause } from "./record/events.ts";
import { mostStrikes, type Version, versionOf } from "./record/state.ts";
import { type Control, cannotRun, controlFor, failingArms, faultedIn, needsControl } from "./schedule/faults.ts";
import { type Job, Plan } from "./schedule/plan.ts";
import { type Course, coursesOf, type Facts, isSettled, survivors, trialAt } from "./schedule/schedule.ts";

export type Step =
  | GateStep
  | { kind: "start-stage"; stage: Stage; judged: string[] }
  | { kind: "keep-stage"; stage: Stage; source: Version }
  | { kind: "regrade"; course: Course }
  | { kind: "open-version"; version: Digest }
  /** Each list is a block's jobs, in order. */
  | { kind: "run"; plan: Plan; queue: Job[][] }
  | { kind: "control"; course: Course; control: Control }
  | { kind: "void"; course: Course; jobs: Job[] }
  | { kind: "pause"; pause: Pause }
  | { kind: "check-regime"; course: Course }
  | { kind: "decide"; plan: Plan }
  | { kind: "conclude" }
  | { kind: "idle" };

/** What a study needs next. It depends on the protocol and the record alone, so resuming needs no code of its own. */
export function nextStep(facts: Facts): Step {
  const { protocol, state } = facts;
  if (state.end) return { kind: "idle" };
  const unreviewed = reviewStep(facts);
  if (unreviewed) return unreviewed;
  if (versionOf(state, state.current).abandoned) return afterVersion(facts);
  const courses = coursesOf(facts);
  const course = courses.at(-1);
  if (!course || course.state.decision) {
    const [stage, judged] = [protocol.stages[courses.length], survivors(protocol, courses)];
    if (!stage || judged.length === 0) return afterVersion(facts);
    const source = sourceFor(state, stage.id);
    return source ? { kind: "keep-stage", stage, source } : { kind: "start-stage", stage, judged };
  }
  // Nothing is concluded from trials until their regime is known to have held.
  if (course.state.runs > course.state.held.through) return { kind: "check-regime", course };

  if ([...course.state.trials.values()].some(({ stale }) => stale)) return { kind: "regrade", course };

  const plan = new Plan(course);
  const jobs = plan.jobs();
  const open = jobs.filter(({ slots, arm }) => !isSettled(course, slots, arm));
  if (open.length === 0) return { kind: "decide", plan };
  const pause = cannotRun(course, state);
  if (pause) return { kind: "pause", pause };

  const failing = failingArms(course);
  const suspect = open.find((job) => failing.includes(job.arm) && faultedIn(course, job));
  if (suspect) return { kind: "control", course, control: controlFor(course, jobs, suspect) };

  const ready: Job[] = [];
  const waiting: Job[] = [];
  const stuck: Job[] = [];
  for (const job of open) {
    const trial = faultedIn(course, job)?.trial;
    if (trial && needsControl(trial)) waiting.push(job);
    else (trial && trial.strikes >= mostStrikes ? stuck : ready).push(job);
  }
  if (stuck.length > 0) return { kind: "void", course, jobs: stuck };
  const [first] = waiting;
  if (first && ready.length === 0) return { kind: "control", course, control: controlFor(course, jobs, first) };
  return { kind: "run", plan, queue: queueOf(course, ready) };
}

function afterVersion(facts: Facts): Step {
  const version = nextVersion(facts.state);
  if (version !== facts.hash) return { kind: "open-version", version };
  return criticStep(facts, standing(facts)) ?? { kind: "conclude" };
}

/** In schedule order, but what has faulted goes last, so that a few bad cases can't hold up the rest. */
function queueOf(course: Course, jobs: readonly Job[]): Job[][] {
  const blocks = new Map<number, Job[]>();
  // `concat` leaves no spare room in each of what may be a million lists.
  for (const job of jobs) blocks.set(job.index, (blocks.get(job.index) ?? []).concat(job));
  const faults = (block: readonly Job[]): number =>
    Math.max(
      ...block.flatMap(({ slots, arm }) =>
        slots.map((slot) => trialAt(course, slot, arm)).map((trial) => (trial?.fault ? trial.attempts : 0)),
      ),
    );
  return [...blocks.values()]
    .map((block) => ({ block, faults: faults(block) }))
    .sort((a, b) => a.faults - b.faults)
    .map(({ block }) => block);
}
