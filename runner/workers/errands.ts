import { setMaxListeners } from "node:events";
import type { Course } from "../../studies/schedule.ts";
import { messageOf, type Problem } from "../../workspace/errors.ts";
import type { Shift } from "../shift.ts";
import { recordBreak } from "../steps/check-regime.ts";
import type { Order } from "../steps/order.ts";
import { noteAnswer } from "../steps/sink.ts";
import { flawIn } from "./check-report.ts";
import { differenceFrom } from "./majority.ts";
import { Unanswered } from "./peer.ts";
import { decoded, type Errand, type Report, type ToWorker } from "./requests.ts";
import { absence, type Hand, type Roster } from "./roster.ts";

const mostSetbacks = 3;

/** Sends a stage's errands to workers. One whose report can't be used is turned away, and no attempt is used up. */
export class Errands {
  readonly shift: Shift;
  readonly roster: Roster;
  readonly course: Course;
  readonly signal: AbortSignal;

  constructor(shift: Shift, roster: Roster, course: Course, signal: AbortSignal = shift.signal) {
    this.shift = shift;
    this.roster = roster;
    this.course = course;
    this.signal = signal;
    setMaxListeners(0, signal);
  }

  /** Takes a place on the `home` worker if that may still run the stage, or else on the least busy. */
  seat(home?: string): Promise<Hand> {
    return this.roster.find(this.course.stage, this.signal, (fit) => {
      const own = fit.filter(({ peer }) => peer.id === home);
      const [hand] = (own.length > 0 ? own : fit)
        .filter(({ busy, jobs }) => busy < jobs)
        .sort((a, b) => a.busy / a.jobs - b.busy / b.jobs);
      if (hand) hand.busy++;
      return hand;
    });
  }

  run(hand: Hand, orders: Order[]): Promise<Report | undefined> {
    const read = this.shift.study.outputs.read.bind(this.shift.study.outputs);
    const contents = orders
      .flatMap(({ trials }) => trials)
      .flatMap(({ stored }) => [stored?.output, stored?.stderr, stored?.models?.calls])
      .flatMap((digest) => (digest ? read(digest, "A trial's output").toString("base64") : []));
    return this.send(hand, { kind: "block", orders, contents });
  }

  /** Gives a sound report, whose only possible problem is a spent budget. */
  async send(hand: Hand, errand: Errand): Promise<Report | undefined> {
    const { course, roster } = this;
    const { conditions, peer } = hand;
    const refuse = async (problem: Problem, mayPass: boolean): Promise<undefined> => {
      // Its other errands in flight meet the same trouble, which counts once.
      if (peer.gone.aborted || hand.conditions !== conditions) return;
      await this.refuse(hand, problem, mayPass && ++hand.setbacks < mostSetbacks ? absence.moved : absence.failed);
    };
    let reply: unknown;
    try {
      const request: ToWorker = { kind: "errand", assignment: roster.assignment(course.stage), errand };
      reply = await peer.ask(request, this.signal);
    } catch (error) {
      if (!(error instanceof Unanswered)) throw error;
      return refuse({ code: "no-workers", message: `It ${error.message}.` }, true);
    }
    const flaw = flawIn(reply, errand, course, this.shift.study.hash);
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

  /** Stores a report's contents, unless another model answered on this worker than has in the stage. */
  async keep(hand: Hand, { events, measured, contents }: Report): Promise<boolean> {
    const summaries = events.map((event) =>
      "judged" in event ? event.judged : "models" in event ? event.models : undefined,
    );
    try {
      for (const [alias, model] of [measured?.judged, ...summaries].flatMap((each) =>
        Object.entries(each?.answered ?? {}),
      )) {
        noteAnswer(this.course.state.answered, alias, model);
      }
    } catch (error) {
      await this.refuse(hand, { code: "regime-broken", message: messageOf(error) }, absence.failed);
      return false;
    }
    for (const content of decoded(contents)) this.shift.study.outputs.put(content);
    return true;
  }

  /** Trials that are left out for a worker's regime are a deviation, as they are on one machine. */
  async refuse(hand: Hand, problem: Problem, seconds: number): Promise<void> {
    this.roster.turnAway(hand, problem, seconds);
    if (problem.code !== "regime-broken") return;
    await recordBreak(this.shift, this.course, `On worker ${hand.peer.id}: ${problem.message}`, false);
  }
}
