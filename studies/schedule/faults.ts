import { measuresDue } from "../../protocols/measures.ts";
import { armNamed } from "../../protocols/protocol.ts";
import { blames } from "../../trials/fault.ts";
import { stopText } from "../../trials/stops.ts";
import type { Pause } from "../record/events.ts";
import { maxFaults, type State, type TrialState } from "../record/state.ts";
import type { Job } from "./plan.ts";
import { armsRun, type CaseRepeat, type StageRun, trialAt } from "./schedule.ts";

/** This many faults or crashes in a row look like more than one case's trouble. */
const alarming = 5;

/** The trial that a job is stuck on. */
export function faultedIn(
  stageRun: StageRun,
  { caseRepeats, arm }: Job,
): { caseRepeat: CaseRepeat; trial: TrialState } | undefined {
  for (const caseRepeat of caseRepeats) {
    const trial = trialAt(stageRun, caseRepeat, arm);
    if (trial && !trial.settled && trial.faultCount > 0) return { caseRepeat, trial };
  }
  return undefined;
}

/** The arms whose last few trials all faulted. */
export function failingArms({ state }: StageRun): string[] {
  return [...state.streaks].filter(([, streak]) => streak >= alarming).map(([arm]) => arm);
}

/** Before its last try, a trial waits for a control. */
export function needsControl(trial: TrialState): boolean {
  return trial.faultCount >= maxFaults - 1 && !trial.cleared;
}

export interface Control {
  arm: string;
  fault: NonNullable<TrialState["fault"]>;
  /** Only the judge failed, so only a stored output is judged again. */
  judging: boolean;
  /** A trial that worked before, by the same means. With none, nothing shows that the apparatus can work. */
  caseRepeat: CaseRepeat | undefined;
  /** The trials that a passing control clears. */
  suspects: CaseRepeat[];
}

/** How to tell whether a job's fault sticks to its case or hits everything. */
export function controlFor(stageRun: StageRun, jobs: readonly Job[], job: Job): Control {
  const { arm } = job;
  const stuck = faultedIn(stageRun, job);
  const fault = stuck?.trial.fault;
  if (!stuck || !fault) throw new Error("a control needs a faulted trial");
  const keysOf = ({ item }: CaseRepeat): string[] => [
    ...measuresDue(stageRun.protocol, armNamed(stageRun.protocol, arm), item).keys(),
  ];
  const keys = keysOf(stuck.caseRepeat);
  const judging = stuck.trial.values !== undefined;
  const isGrading = judging || blames[fault.code] === "grader";
  const own = jobs.filter((each) => each.arm === arm);
  const caseRepeat = own
    .flatMap(({ caseRepeats }) => caseRepeats)
    .findLast((each) => {
      const trial = trialAt(stageRun, each, arm);
      if (!trial?.settled || trial.void) return false;
      return !isGrading || keys.every((key) => trial.values && Object.hasOwn(trial.values, key));
    });
  const suspects = own
    .flatMap((each) => faultedIn(stageRun, each) ?? [])
    .filter(
      ({ trial, caseRepeat: at }) =>
        needsControl(trial) && trial.fault?.code === fault.code && `${keysOf(at)}` === `${keys}`,
    );
  return { arm, fault, judging, caseRepeat, suspects: suspects.map((each) => each.caseRepeat) };
}

/** An arm's first trials all crashed: the user hears of it at once, with the subject's own words. */
export function openingCrash({ state }: StageRun, arm: string, least: number): string | undefined {
  const runs = state.openings.get(arm) ?? [];
  const last = runs.at(-1);
  if (!last || runs.length < least) return undefined;
  return `No trial of "${arm}" has completed yet. The last one: ${stopText(last)}${last.error ? `: ${last.error}` : "."}`;
}

/** Pauses a study once if its commands seem unable to run. Whoever resumes it has been told, and crashes then count. */
export function cannotRun(stageRun: StageRun, { pauses }: State): Pause | undefined {
  const code = "cannot-run";
  if (pauses.has(code)) return undefined;
  const arms = armsRun(stageRun.protocol, stageRun.stage, stageRun.judged);
  const crashing = arms.filter((arm) => openingCrash(stageRun, arm, alarming));
  const neverStarted = crashing.find((arm) =>
    stageRun.state.openings.get(arm)?.every(({ stop, exit }) => stop === "rejected" || exit === 126 || exit === 127),
  );
  const arm = crashing.length === arms.length ? arms[0] : neverStarted;
  const message = arm && openingCrash(stageRun, arm, alarming);
  const hint =
    "If a command is misspelt or a file is not in `files`, mend the draft and use `lab amend`. If the crashes are real, `lab run` goes on and counts them.";
  return message ? { code, message, hint } : undefined;
}
