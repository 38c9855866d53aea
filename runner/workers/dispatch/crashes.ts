import { maxFaults } from "../../../studies/record/state.ts";
import type { Plan } from "../../../studies/schedule/plan.ts";
import { type CaseRepeat, trialAt } from "../../../studies/schedule/schedule.ts";
import { Interruption } from "../../../trials/runtime.ts";
import { stopText } from "../../../trials/stops.ts";
import { controlSpec, type TrialEvent } from "../../study/steps/run-job.ts";
import type { Report } from "../messages.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { type RemoteWorker, retryAfter } from "./pool.ts";

type Ran = Extract<TrialEvent, { type: "trial-ran" }>;

const runsOf = ({ events }: Report): Ran[] => events.filter((event) => event.type === "trial-ran");

/**
 * Whether a report's crashes are its subjects' own. A worker that lacks what no regime fact names, a library or a route,
 * would crash fastest, take most of the blocks and decide the study. So an arm's crash on a worker where it has never
 * completed waits for a control. The crashed trial itself gets no second chance, which would flatter its arm.
 */
export async function crashesStand(
  dispatcher: Dispatcher,
  plan: Plan,
  worker: RemoteWorker,
  report: Report,
): Promise<boolean> {
  const runs = runsOf(report);
  for (const { arm, stop } of runs) if (stop === "completed") worker.completes.add(arm);
  for (const crash of runs) {
    if (worker.completes.has(crash.arm)) continue;
    worker.held++;
    const caseRepeat = await completedRepeat(dispatcher, plan, crash.arm).finally(() => worker.held--);
    if (caseRepeat && !(await passesControl(dispatcher, worker, caseRepeat, crash))) return false;
  }
  return true;
}

/** A trial of the arm that has completed. The blocks in flight may yet bring one; if none does, it crashes everywhere. */
function completedRepeat({ pool, stageRun, signal }: Dispatcher, plan: Plan, arm: string): Promise<CaseRepeat | null> {
  pool.wake();
  return pool.find(stageRun.stage, signal, (fit, pending) => {
    // Where an arm's runs all crashed so far, they are kept in `openings`, and there is nothing to search.
    const mayHaveOne = stageRun.state.openings.get(arm) === null;
    const isCompleted = (caseRepeat?: CaseRepeat): boolean =>
      caseRepeat !== undefined && trialAt(stageRun, caseRepeat, arm)?.run?.stop === "completed";
    const caseRepeat = mayHaveOne
      ? plan.blocks.find(({ caseRepeats }) => isCompleted(caseRepeats[0]))?.caseRepeats[0]
      : undefined;
    return caseRepeat ?? (pending === 0 && fit.every(({ busy, held }) => busy === held) ? null : undefined);
  });
}

async function passesControl(
  dispatcher: Dispatcher,
  worker: RemoteWorker,
  caseRepeat: CaseRepeat,
  crash: Ran,
): Promise<boolean> {
  const { stageRun } = dispatcher;
  if (trialAt(stageRun, caseRepeat, crash.arm)?.worker === worker.peer.id) worker.completes.add(crash.arm);
  for (let tries = 0; tries < maxFaults && !worker.completes.has(crash.arm); tries++) {
    const report = worker.conditions && (await dispatcher.run(worker, [controlSpec(stageRun, caseRepeat, crash.arm)]));
    if (!report) return false;
    if (report.problem) throw new Interruption("budget-spent", report.problem.message);
    if (runsOf(report).some(({ stop }) => stop === "completed")) worker.completes.add(crash.arm);
  }
  if (worker.completes.has(crash.arm)) return true;
  const ended = `${stopText(crash)}${crash.error ? `: ${crash.error}` : "."}`;
  const message = `No trial of "${crash.arm}" completes on it, not even one that did on another machine. One ended so: ${ended}`;
  if (worker.conditions) await dispatcher.refuse(worker, { code: "regime-broken", message }, retryAfter.failed);
  return false;
}
