import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { cannotRun, failingArms, openingCrash } from "../../studies/schedule/faults.ts";
import type { Job, Plan } from "../../studies/schedule/plan.ts";
import { isSettled, plannedTrials, trialAt } from "../../studies/schedule/schedule.ts";
import { Interruption } from "../../trials/apparatus.ts";
import type { Move } from "../../trials/regime/regime.ts";
import type { RunContext } from "../turn/context.ts";
import { checkRegime, readMoves, recordBreak } from "./check-regime.ts";
import type { Round } from "./executor.ts";
import { checkJudges } from "./measure-judge.ts";

/** The regime is checked this often, or less where checking would take over a tenth of the time. */
const guardMilliseconds = 3000;
const retryMilliseconds = 250;

/** Works through the queue, several blocks at a time, until it is empty or the next step must be chosen anew. */
export async function runStage(context: RunContext, plan: Plan, queue: Job[][]): Promise<void> {
  const { course } = plan;
  const { study, recorder, options } = context;
  if (!(await checkRegime(context, course))) return;
  await checkJudges(context, course);
  const strikes = queue[0]?.flatMap(({ slots, arm }) => slots.map((slot) => trialAt(course, slot, arm)?.strikes ?? 0));
  const backOff = retryMilliseconds * Math.max(0, ...(strikes ?? [])) ** 2;
  await sleep(backOff, undefined, { signal: context.signal });

  const executor = await context.executor();
  const cut = new AbortController();
  const signal = AbortSignal.any([context.signal, cut.signal]);
  setMaxListeners(0, signal);
  const report = reporter(context, plan);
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
    next: () => (signal.aborted || next === queue.length || mustChoose() ? undefined : queue[next++]),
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
      const found = await readMoves(context, course);
      wait = Math.max(guardMilliseconds, 10 * (performance.now() - start));
      if (found.length === 0) continue;
      moved = found;
      return cut.abort();
    }
  };

  // A screen goes from batch to batch here: to choose each anew would replay all before it.
  const work = async (): Promise<void> => {
    do {
      await executor.runBlocks(round);
      await recorder.flush();
      queue.push(...plan.nextBatch().map((job) => [job]));
    } while (next < queue.length && !signal.aborted && !mustChoose());
  };

  const guarding = guard().catch(round.failed);
  await work().catch(round.failed);
  finished.abort();
  await guarding;
  await recorder.flush();
  context.signal.throwIfAborted();
  if (moved) await checkRegime(context, course, moved);
  const [error] = errors;
  if (error instanceof Interruption && error.code === "regime-broken")
    await recordBreak(context, course, error.message, false);
  if (errors.length > 0) throw error;
}

function reporter(context: RunContext, plan: Plan): (job: Job, worked: boolean) => void {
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
  context.options.progress({ ...progress });
  return ({ slots, arm }, worked) => {
    if (worked) progress.done += slots.length;
    else progress.faults++;
    const crash = openingCrash(course, arm, 2);
    if (crash) context.sayOnce(`crash ${arm}`, crash);
    for (const [code, { message }] of worked ? [] : (state.faults.get(arm) ?? [])) {
      context.sayOnce(code, `A fault in "${arm}" (${code}), which is not an outcome: ${message}`);
    }
    context.options.progress({ ...progress });
  };
}
