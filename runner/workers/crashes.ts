import type { Plan } from "../../studies/plan.ts";
import { type Slot, trialAt } from "../../studies/schedule.ts";
import { mostStrikes } from "../../studies/state.ts";
import { Interruption } from "../../trials/apparatus.ts";
import { stopText } from "../../trials/stops.ts";
import { controlOrder } from "../steps/order.ts";
import type { TrialEvent } from "../steps/sink.ts";
import type { Errands } from "./errands.ts";
import type { Report } from "./requests.ts";
import { absence, type Hand } from "./roster.ts";

type Ran = Extract<TrialEvent, { type: "trial-ran" }>;

const runsOf = ({ events }: Report): Ran[] => events.filter((event) => event.type === "trial-ran");

/**
 * Whether a report's crashes are its subjects' own. A worker that lacks what no regime fact names, a library or a route,
 * would crash fastest, take most of the blocks and decide the study. So an arm's crash on a worker where it has never
 * completed waits for a control. The crashed trial itself gets no second chance, which would flatter its arm.
 */
export async function crashesStand(errands: Errands, plan: Plan, hand: Hand, report: Report): Promise<boolean> {
  const runs = runsOf(report);
  for (const { arm, stop } of runs) if (stop === "completed") hand.completes.add(arm);
  for (const crash of runs) {
    if (hand.completes.has(crash.arm)) continue;
    hand.held++;
    const slot = await completedSlot(errands, plan, crash.arm).finally(() => hand.held--);
    if (slot && !(await passesControl(errands, hand, slot, crash))) return false;
  }
  return true;
}

/** A trial of the arm that has completed. The blocks in flight may yet bring one; if none does, it crashes everywhere. */
function completedSlot({ roster, course, signal }: Errands, plan: Plan, arm: string): Promise<Slot | null> {
  roster.wake();
  return roster.find(course.stage, signal, (fit, pending) => {
    // Where an arm's runs all crashed so far, they are kept in `openings`, and there is nothing to search.
    const mayHaveOne = course.state.openings.get(arm) === null;
    const isCompleted = (slot?: Slot): boolean =>
      slot !== undefined && trialAt(course, slot, arm)?.run?.stop === "completed";
    const slot = mayHaveOne ? plan.blocks.find(({ slots }) => isCompleted(slots[0]))?.slots[0] : undefined;
    return slot ?? (pending === 0 && fit.every(({ busy, held }) => busy === held) ? null : undefined);
  });
}

async function passesControl(errands: Errands, hand: Hand, slot: Slot, crash: Ran): Promise<boolean> {
  const { course } = errands;
  if (trialAt(course, slot, crash.arm)?.worker === hand.peer.id) hand.completes.add(crash.arm);
  for (let tries = 0; tries < mostStrikes && !hand.completes.has(crash.arm); tries++) {
    const report = hand.conditions && (await errands.run(hand, [controlOrder(course, slot, crash.arm)]));
    if (!report) return false;
    if (report.problem) throw new Interruption("budget-spent", report.problem.message);
    if (runsOf(report).some(({ stop }) => stop === "completed")) hand.completes.add(crash.arm);
  }
  if (hand.completes.has(crash.arm)) return true;
  const ended = `${stopText(crash)}${crash.error ? `: ${crash.error}` : "."}`;
  const message = `No trial of "${crash.arm}" completes on it, not even one that did on another machine. One ended so: ${ended}`;
  if (hand.conditions) await errands.refuse(hand, { code: "regime-broken", message }, absence.failed);
  return false;
}
