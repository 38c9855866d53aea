import type { Stage } from "../../protocols/protocol.ts";
import type { Conditions } from "../../studies/events.ts";
import type { Job } from "../../studies/plan.ts";
import type { Course } from "../../studies/schedule.ts";
import { Interruption } from "../../trials/apparatus.ts";
import { Fault } from "../../trials/fault.ts";
import type { Regime } from "../../trials/regime/regime.ts";
import { messageOf, type Problem } from "../../workspace/errors.ts";
import type { Settings } from "../../workspace/settings/settings.ts";
import type { WorkerSettings } from "../../workspace/settings/workers.ts";
import type { Shift } from "../shift.ts";
import { hasUnchecked, recordBreak } from "../steps/check-regime.ts";
import type { Crew, Round } from "../steps/crew.ts";
import type { Calibration, Measured } from "../steps/measure-judge.ts";
import { type Order, regimeName } from "../steps/order.ts";
import { noteAnswer, type TrialEvent } from "../steps/sink.ts";
import { flawIn } from "./check-report.ts";
import { deskFor } from "./desk.ts";
import { beatsASecond } from "./line.ts";
import { homeOf, ordersOn } from "./pairing.ts";
import { Unanswered } from "./peer.ts";
import { type Assignment, decoded, type Errand, type Report, type ToWorker } from "./requests.ts";
import { absence, differenceFrom, type Hand, Roster } from "./roster.ts";

const mostSetbacks = 3;

const hasRoom = ({ busy, jobs }: Hand): boolean => busy < jobs;
const isFault = (event: TrialEvent): event is TrialEvent & { type: "trial-faulted" } => event.type === "trial-faulted";

/** Has workers run the trials. A block is recorded whole, once its worker's regime is known to have held around it. */
export class RemoteCrew implements Crew {
  readonly #shift: Shift;
  readonly #settings: Settings;
  readonly #roster: Roster;
  readonly #local: Crew;

  constructor(shift: Shift, settings: Settings, workers: WorkerSettings, local: Crew) {
    this.#local = local;
    this.#shift = shift;
    this.#settings = settings;
    this.#roster = new Roster(shift, workers, (stage) => this.#assignment(stage), deskFor(shift, settings));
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
    const { signal } = this.#shift;
    for (;;) {
      const hand = await this.#seat(course, signal);
      const errand: Errand = { kind: "judge", outcome, answered: Object.fromEntries(course.state.answered) };
      const report = await this.#send(hand, course, errand, signal).finally(() => this.#roster.release(hand));
      if (report?.problem) throw new Interruption("budget-spent", report.problem.message);
      if (report?.measured && (await this.#keep(hand, course, report))) return report.measured;
    }
  }

  async runBlocks(round: Round): Promise<void> {
    const { plan, signal } = round;
    const running = new Set<Promise<void>>();
    try {
      for (;;) {
        await this.#roster.find(plan.course.stage, signal, (fit) => fit.find(hasRoom));
        const jobs = round.next()?.filter(round.wants);
        if (!jobs) return;
        if (jobs.length === 0) continue;
        const hand = await this.#seat(plan.course, signal, homeOf(plan, jobs));
        const block: Promise<void> = this.#runBlock(round, jobs, hand)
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
    const { signal } = this.#shift;
    for (;;) {
      const hands = await this.#roster.find(course.stage, signal, (fit) => fit);
      const errand = { ...this.#errand(course, [order]), answered: {} };
      const reports = await Promise.all(hands.map((hand) => this.#send(hand, course, errand, signal)));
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

  async #runBlock(round: Round, jobs: readonly Job[], first: Hand): Promise<void> {
    const { plan, signal } = round;
    const { course } = plan;
    for (let hand = first; ; hand = await this.#seat(course, signal)) {
      try {
        const errand = this.#errand(course, ordersOn(hand.peer.id, plan, jobs, regimeName(course)));
        const report = await this.#send(hand, course, errand, signal);
        if (!report || !(await this.#keep(hand, course, report))) continue;
        for (const event of report.events) this.#shift.recorder.add({ ...event, worker: hand.peer.id });
        // Before the seat is free, so that no other block takes it.
        if (report.problem) return round.failed(new Interruption("budget-spent", report.problem.message));
        const faulted = report.events.filter(isFault).map(({ arm }) => arm);
        for (const job of jobs) await round.ended(job, !faulted.includes(job.arm));
        return;
      } finally {
        this.#roster.release(hand);
      }
    }
  }

  /** Takes a place on the `home` worker if that may still run the stage, or else on the least busy. */
  #seat({ stage }: Course, signal: AbortSignal, home?: string): Promise<Hand> {
    return this.#roster.find(stage, signal, (fit) => {
      const own = fit.filter(({ peer }) => peer.id === home);
      const [hand] = (own.length > 0 ? own : fit).filter(hasRoom).sort((a, b) => a.busy / a.jobs - b.busy / b.jobs);
      if (hand) hand.busy++;
      return hand;
    });
  }

  /** A sound report, whose only possible problem is a spent budget. With none, no attempt has been used. */
  async #send(hand: Hand, course: Course, errand: Errand, signal: AbortSignal): Promise<Report | undefined> {
    const { conditions, peer } = hand;
    const refuse = async (problem: Problem, mayPass: boolean): Promise<undefined> => {
      // Its other errands in flight meet the same trouble, which counts once.
      if (peer.gone.aborted || hand.conditions !== conditions) return;
      this.#roster.turnAway(hand, problem, mayPass && ++hand.setbacks < mostSetbacks ? absence.moved : absence.failed);
      if (problem.code === "regime-broken") await this.#recordBreak(hand, course, problem.message);
    };
    let reply: unknown;
    try {
      reply = await peer.ask({ kind: "errand", assignment: this.#assignment(course.stage), errand }, signal);
    } catch (error) {
      if (!(error instanceof Unanswered)) throw error;
      return refuse({ code: "no-workers", message: `It ${error.message}.` }, true);
    }
    const flaw = flawIn(reply, errand, course, this.#shift.study.hash);
    if (flaw) return refuse({ code: "no-workers", message: `Its report ${flaw}.` }, false);
    const report = reply as Report;
    const { sandbox, regime } = report;
    const pinned = course.state.conditions;
    const moved = report.moved.join(" ") || differenceFrom(pinned, { ...pinned, sandbox, regime });
    if (moved) return refuse({ code: "regime-broken", message: moved }, true);
    if (report.problem && report.problem.code !== "budget-spent") return refuse(report.problem, false);
    hand.setbacks = 0;
    return report;
  }

  /** Stores a report's contents, unless another model answered on this worker than does on the others. */
  async #keep(hand: Hand, course: Course, { events, measured, contents }: Report): Promise<boolean> {
    const summaries = events.map((event) =>
      "judged" in event ? event.judged : "models" in event ? event.models : undefined,
    );
    try {
      for (const { answered } of [measured?.judged, ...summaries].filter((summary) => summary !== undefined)) {
        for (const [alias, model] of Object.entries(answered)) noteAnswer(course.state.answered, alias, model);
      }
    } catch (error) {
      this.#roster.turnAway(hand, { code: "regime-broken", message: messageOf(error) }, absence.failed);
      await this.#recordBreak(hand, course, messageOf(error));
      return false;
    }
    for (const content of decoded(contents)) this.#shift.study.outputs.put(content);
    return true;
  }

  #recordBreak({ peer }: Hand, course: Course, message: string): Promise<void> {
    return recordBreak(this.#shift, course, `On worker ${peer.id}: ${message}`, false);
  }

  #errand({ state }: Course, orders: Order[]): Errand {
    const contents = orders
      .flatMap(({ trials }) => trials)
      .flatMap(({ stored }) => [stored?.output, stored?.stderr, stored?.models?.calls])
      .flatMap((digest) =>
        digest ? this.#shift.study.outputs.read(digest, "A trial's output").toString("base64") : [],
      );
    return { kind: "block", orders, contents, answered: Object.fromEntries(state.answered) };
  }

  #assignment(stage: Stage): Assignment {
    const { id, hash, state } = this.#shift.study;
    const models = Object.entries(this.#settings.models).map(([alias, { name, price }]) => [alias, { name, price }]);
    return {
      study: id,
      account: `${state.registered?.hash} ${state.registered?.at}`,
      protocol: hash,
      stage: stage.id,
      models: Object.fromEntries(models),
      budget: this.#settings.budget,
    };
  }
}
