import type { Stage } from "../../protocols/protocol.ts";
import type { Conditions } from "../../studies/events.ts";
import type { Job } from "../../studies/plan.ts";
import type { Course } from "../../studies/schedule.ts";
import { Interruption } from "../../trials/apparatus.ts";
import { Fault } from "../../trials/fault.ts";
import type { Regime } from "../../trials/regime/regime.ts";
import type { Settings } from "../../workspace/settings/settings.ts";
import type { WorkerSettings } from "../../workspace/settings/workers.ts";
import type { Shift } from "../shift.ts";
import { hasUnchecked } from "../steps/check-regime.ts";
import type { Crew, Round } from "../steps/crew.ts";
import type { Calibration, Measured } from "../steps/measure-judge.ts";
import { type Order, regimeName } from "../steps/order.ts";
import type { TrialEvent } from "../steps/sink.ts";
import { crashesStand } from "./crashes.ts";
import { Errands } from "./errands.ts";
import { beatsASecond } from "./line.ts";
import { homeOf, ordersOn } from "./pairing.ts";
import type { ToWorker } from "./requests.ts";
import { absence, differenceFrom, type Hand, Roster } from "./roster.ts";

const isFault = (event: TrialEvent): event is TrialEvent & { type: "trial-faulted" } => event.type === "trial-faulted";

/** Has workers run the trials. A block is recorded whole, once its worker's regime is known to have held around it. */
export class RemoteCrew implements Crew {
  readonly #shift: Shift;
  readonly #roster: Roster;
  readonly #local: Crew;

  constructor(shift: Shift, settings: Settings, workers: WorkerSettings, local: Crew) {
    this.#shift = shift;
    this.#roster = new Roster(shift, settings, workers);
    this.#local = local;
  }

  /** Those of the most workers, so that one odd machine can't shut out the rest. The runner's own don't matter. */
  async conditions(stage: Stage): Promise<Conditions> {
    const { line } = this.#roster;
    let first: number | undefined;
    const chosen = await this.#roster.find(stage, this.#shift.signal, (fit, isAll) => {
      first ??= line.beats;
      // Every worker has been heard within a beat or two. One that is slow to get ready is not waited for long.
      if (line.beats < 2 || (!isAll && line.beats - first < 10 * beatsASecond)) return undefined;
      const offers = fit.flatMap(({ conditions }) => conditions ?? []);
      const rank = (offer: Conditions): number =>
        offers.filter((other) => !differenceFrom(offer, other)).length + (offer.sandbox === "process" ? 0 : 0.5);
      return offers.toSorted((a, b) => rank(b) - rank(a))[0];
    });
    if (chosen.sandbox === "process")
      this.#shift.sayOnce("sandbox", "Trials run as plain processes, with no isolation.");
    // A witness holds for one machine only.
    const regime = Object.entries(chosen.regime).map(([fact, { value }]) => [fact, { value }]);
    const { sandbox, unenforced, platform, parity } = chosen;
    return { stage: stage.id, sandbox, unenforced, platform, regime: Object.fromEntries(regime), parity };
  }

  /** What a worker makes under another regime is never recorded. Only runs from before `workers` was set need a check. */
  async regime(course: Course): Promise<Regime> {
    return hasUnchecked(course.state) ? this.#local.regime(course) : course.state.held.regime;
  }

  async measureJudge(course: Course, { outcome }: Calibration): Promise<Measured> {
    const errands = new Errands(this.#shift, this.#roster, course);
    for (;;) {
      const hand = await errands.seat();
      const report = await errands.send(hand, { kind: "judge", outcome }).finally(() => this.#roster.release(hand));
      if (report?.problem) throw new Interruption("budget-spent", report.problem.message);
      if (report?.measured && (await errands.keep(hand, report))) return report.measured;
    }
  }

  async runBlocks(round: Round): Promise<void> {
    const { plan, signal } = round;
    const errands = new Errands(this.#shift, this.#roster, plan.course, signal);
    const running = new Set<Promise<void>>();
    // Blocks that wait for their own worker hold up no others, but only so many may wait.
    const hasRoom = (fit: Hand[]): Hand | undefined =>
      running.size < 2 * fit.reduce((sum, { jobs }) => sum + jobs, 0)
        ? fit.find(({ busy, jobs }) => busy < jobs)
        : undefined;
    try {
      for (;;) {
        // A block is chosen only once it can start, since those that end meanwhile may end the round.
        await this.#roster.find(plan.course.stage, signal, hasRoom);
        const jobs = round.next()?.filter(round.wants);
        if (!jobs) return;
        if (jobs.length === 0) continue;
        const block: Promise<void> = runBlock(errands, round, jobs)
          .catch(round.failed)
          .finally(() => running.delete(block));
        running.add(block);
      }
    } finally {
      await Promise.all(running);
    }
  }

  /** On every worker, since a fault may be one worker's own. Those that fail while another passes are turned away. */
  async control(course: Course, order: Order): Promise<string[]> {
    const errands = new Errands(this.#shift, this.#roster, course);
    for (;;) {
      const hands = await this.#roster.find(course.stage, errands.signal, (fit) => fit);
      const reports = await Promise.all(hands.map((hand) => errands.run(hand, [order])));
      const refusal = reports.find((report) => report?.problem)?.problem;
      if (refusal) throw new Interruption("budget-spent", refusal.message);
      const faults = reports.map((report) => report?.events.find(isFault));
      const passed = hands.filter((_, at) => reports[at] && !faults[at]);
      for (const [at, hand] of hands.entries()) {
        const fault = faults[at];
        if (!fault) continue;
        if (passed.length === 0) throw new Fault(fault.fault, fault.message);
        const message = `A trial that works on other workers fails on it: ${fault.message}`;
        this.#roster.turnAway(hand, { code: fault.fault, message }, absence.failed);
      }
      if (passed.length > 0) return passed.map(({ peer }) => peer.id);
    }
  }

  /** Waits a little for the workers to stop, since the calls that they abandon cost money too. */
  async close(): Promise<void> {
    const { line } = this.#roster;
    const leave = [...line.peers.values()].map((peer) =>
      peer.ask({ kind: "leave" } satisfies ToWorker, AbortSignal.timeout(3000)),
    );
    await Promise.allSettled(leave);
    await line.close();
  }
}

/** Goes from worker to worker until one gives a report that can be recorded. */
async function runBlock(errands: Errands, round: Round, jobs: readonly Job[]): Promise<void> {
  const { plan } = round;
  for (;;) {
    const hand = await errands.seat(homeOf(plan, jobs));
    try {
      const report = await errands.run(hand, ordersOn(hand.peer.id, plan, jobs, regimeName(plan.course)));
      if (!report || !(await crashesStand(errands, plan, hand, report))) continue;
      if (!(await errands.keep(hand, report))) continue;
      for (const event of report.events) errands.shift.recorder.add({ ...event, worker: hand.peer.id });
      // Before the seat is free, so that no other block takes it.
      if (report.problem) return round.failed(new Interruption("budget-spent", report.problem.message));
      const faulted = report.events.filter(isFault).map(({ arm }) => arm);
      for (const job of jobs) await round.ended(job, !faulted.includes(job.arm));
      return;
    } finally {
      errands.roster.release(hand);
    }
  }
}
