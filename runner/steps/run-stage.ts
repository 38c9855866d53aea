import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Job, Plan } from "../../studies/plan.ts";
import { isSettled, plannedTrials, trialAt } from "../../studies/schedule.ts";
import { cannotRun, failingArms, openingCrash } from "../../studies/troubles.ts";
import { Interruption } from "../../trials/apparatus.ts";
import type { Move } from "../../trials/regime/regime.ts";
import type { Shift } from "../shift.ts";
import { checkRegime, readMoves, recordBreak } from "./check-regime.ts";
import type { Round } from "./crew.ts";
import { checkJudges } from "./start-stage.ts";

/** The regime is checked this often, or less where checking would take over a tenth of the time. */
const guardMilliseconds = 3000;
const retryMilliseconds = 250;

/** Works through the queue, several blocks at a time, until it is empty or the next step must be chosen anew. */
export async function runStage(shift: Shift, plan: Plan, queue: readonly Job[][]): Promise<void> {
  const { course } = plan;
  const { study, recorder, options } = shift;
  if (!(await checkRegime(shift, course))) return;
  await checkJudges(shift, course);
  const strikes = queue[0]?.flatMap(({ slots, arm }) => slots.map((slot) => trialAt(course, slot, arm)?.strikes ?? 0));
  await sleep(retryMilliseconds * Math.max(0, ...(strikes ?? [])) ** 2, undefined, { signal: shift.signal });

  const crew = await shift.crew();
  const cut = new AbortController();
  const signal = AbortSignal.any([shift.signal, cut.signal]);
  setMaxListeners(0, signal);
  const report = reporter(shift, plan);
  const errors: unknown[] = [];
  let moved: Move[] | undefined;
  let next = 0;

  // An arm that was failing when this step was chosen has no trial left to fail.
  const failing = failingArms(course).length;
  const mustChoose = (): boolean =>
    errors.length > 0 ||
    (next >= options.jobs && Boolean(options.isLate?.())) ||
    failingArms(course).length > failing ||
    Boolean(cannotRun(course, study.state));
  const round: Round = {
    plan,
    signal,
    next: () => (signal.aborted || mustChoose() ? undefined : queue[next++]),
    wants(job) {
      plan.catchUp();
      return plan.wants(job);
    },
    async ended(job, worked) {
      // What decides whether to go on must be in the state before the next job.
      if (!worked || course.stage.stop_early || course.state.openings.get(job.arm) !== null) await recorder.flush();
      report(job, worked);
    },
    failed(error) {
      if (!signal.aborted) errors.push(error);
    },
  };
  const finished = new AbortController();
  const guard = async (): Promise<void> => {
    for (let wait = guardMilliseconds; await sleep(wait, true, { signal: finished.signal }).catch(() => false); ) {
      const start = performance.now();
      const found = await readMoves(shift, course);
      wait = Math.max(guardMilliseconds, 10 * (performance.now() - start));
      if (found.length === 0) continue;
      moved = found;
      return cut.abort();
    }
  };

  const guarding = guard().catch(round.failed);
  await crew.runBlocks(round).catch(round.failed);
  finished.abort();
  await guarding;
  await recorder.flush();
  shift.signal.throwIfAborted();
  if (moved) await checkRegime(shift, course, moved);
  const [error] = errors;
  if (error instanceof Interruption && error.code === "regime-broken")
    await recordBreak(shift, course, error.message, false);
  if (errors.length > 0) throw error;
}

function reporter(shift: Shift, plan: Plan): (job: Job, worked: boolean) => void {
  const { course } = plan;
  const { protocol, stage, state, judged } = course;
  const progress = {
    study: protocol.id,
    stage: stage.id,
    done: plan.jobs().reduce((sum, { slots, arm }) => sum + (isSettled(course, slots, arm) ? slots.length : 0), 0),
    planned: plannedTrials(protocol, stage, judged),
    faults: [...state.faults.values()]
      .flatMap((codes) => [...codes.values()])
      .reduce((sum, { count }) => sum + count, 0),
  };
  shift.options.progress({ ...progress });
  return ({ slots, arm }, worked) => {
    if (worked) progress.done += slots.length;
    else progress.faults++;
    const crash = openingCrash(course, arm, 2);
    if (crash) shift.sayOnce(`crash ${arm}`, crash);
    for (const [code, { message }] of worked ? [] : (state.faults.get(arm) ?? [])) {
      shift.sayOnce(code, `A fault in "${arm}" (${code}), which is not an outcome: ${message}`);
    }
    shift.options.progress({ ...progress });
  };
}
