import { EventEmitter, once } from "node:events";
import type { Stage } from "../../protocols/protocol.ts";
import type { Conditions } from "../../studies/events.ts";
import { messageOf, type Problem } from "../../workspace/errors.ts";
import type { Settings } from "../../workspace/settings/settings.ts";
import type { WorkerSettings } from "../../workspace/settings/workers.ts";
import { goOn, Paused } from "../pause.ts";
import { armsLeft } from "../probes.ts";
import type { Shift } from "../shift.ts";
import { isSurvey } from "./check-report.ts";
import { deskFor } from "./desk.ts";
import { beatsASecond, Line, version } from "./line.ts";
import { differenceFrom } from "./majority.ts";
import type { Peer } from "./peer.ts";
import type { Assignment, Survey, ToWorker } from "./requests.ts";

/** In seconds: how long a study waits for its first worker, and for another once all that it had have gone. */
const patience = { first: 5, another: 30 };
/** In seconds: when a worker that was turned away is looked at again. Only a trial would show that `failed` is over. */
export const absence = { moved: 0, differs: 10, failed: 600 };

/** A worker, as the runner sees it. */
export interface Hand {
  peer: Peer;
  name: string;
  jobs: number;
  busy: number;
  /** Of the `busy` blocks, those that have ended with a crash and wait for a control. */
  held: number;
  /** The arms that have completed a trial on it. */
  completes: Set<string>;
  /** What it gave the stage when it was last surveyed. Without them it gets no trial. */
  conditions?: Conditions;
  /** `isBrief`: it is only to be surveyed again. */
  refusal?: Problem & { until: number; isBrief: boolean };
  /** The `conditions` that were found to be the stage's. */
  matched?: Conditions;
  isSurveyed?: boolean;
  /** Errands in a row that came to nothing. */
  setbacks: number;
}

/** The workers that are there, and which of them may run the stage. */
export class Roster {
  readonly line: Line;
  readonly #shift: Shift;
  readonly #settings: Settings;
  readonly #hands = new Map<Peer, Hand>();
  readonly #news = new EventEmitter().setMaxListeners(0);
  #stage: Stage | undefined;
  #hadOne = false;

  constructor(shift: Shift, settings: Settings, workers: WorkerSettings) {
    this.#shift = shift;
    this.#settings = settings;
    const answer = deskFor(shift, settings);
    this.line = new Line(workers, { side: "runners", jobs: 0, answer, changed: () => this.wake() });
  }

  assignment(stage: Stage): Assignment {
    const { study } = this.#shift;
    const { id, hash, state } = study;
    const { models, budget } = this.#settings;
    const prices = Object.entries(models).map(([alias, { name, price }]) => [alias, { name, price }]);
    const account = `${state.registered?.hash} ${state.registered?.at}`;
    return {
      study: id,
      account,
      protocol: hash,
      stage: stage.id,
      judged: armsLeft(study),
      models: Object.fromEntries(prices),
      budget,
    };
  }

  /**
   * Waits until `pick` finds something among the workers that may run the stage; `pending` more are getting ready.
   * Pauses if there is none for long.
   */
  async find<T>(stage: Stage, signal: AbortSignal, pick: (fit: Hand[], pending: number) => T | undefined): Promise<T> {
    for (let since = this.line.beats; ; await once(this.#news, "news", { signal })) {
      signal.throwIfAborted();
      const hands = this.#review(stage);
      const fit = hands.filter(({ conditions }) => conditions);
      const pending = hands.filter(({ conditions, refusal }) => !conditions && refusal?.isBrief !== false).length;
      const found = fit.length > 0 ? pick(fit, pending) : undefined;
      if (found !== undefined) return found;
      if (fit.length > 0 || pending > 0) since = this.line.beats;
      const mayComeBack = this.#hadOne && hands.length === 0 && this.line.isUp;
      if (this.line.beats - since > patience[mayComeBack ? "another" : "first"] * beatsASecond)
        throw this.#pause(hands);
    }
  }

  /** Has all that wait in `find` look again. */
  wake(): void {
    this.#news.emit("news");
  }

  release(hand: Hand): void {
    hand.busy--;
    this.wake();
  }

  /** Tells the user and the worker why. */
  turnAway(hand: Hand, { code, message }: Problem, seconds: number): void {
    const { study, options } = this.#shift;
    if (hand.refusal?.message !== message) options.say(`Worker ${hand.name} is turned away. ${message}`);
    hand.conditions = undefined;
    const until = Math.max(hand.refusal?.until ?? 0, this.line.beats + seconds * beatsASecond);
    hand.refusal = { code, message, until, isBrief: until <= this.line.beats };
    hand.peer.ask({ kind: "turned-away", study: study.id, why: message } satisfies ToWorker).catch(() => undefined);
  }

  #review(stage: Stage): Hand[] {
    const pinned = this.#shift.study.state.stages.get(stage.id)?.conditions;
    for (const [peer, hand] of this.#hands) {
      if (peer.gone.aborted) this.#shift.options.say(`Worker ${hand.name} ${messageOf(peer.gone.reason)}.`);
      if (peer.gone.aborted || stage !== this.#stage) this.#hands.delete(peer);
    }
    this.#stage = stage;
    for (const peer of this.line.peers.values()) {
      if (!peer.about) continue;
      const { host, jobs } = peer.about;
      const hand = this.#hands.get(peer) ?? {
        peer,
        name: `${peer.id} on ${host}`,
        jobs,
        busy: 0,
        held: 0,
        setbacks: 0,
        completes: new Set(),
      };
      this.#hands.set(peer, hand);
      if (hand.conditions && pinned && hand.matched !== hand.conditions) {
        hand.matched = hand.conditions;
        const message = differenceFrom(pinned, hand.conditions);
        if (message) this.turnAway(hand, { code: "regime-broken", message }, absence.differs);
        else hand.refusal = undefined;
        this.#hadOne ||= !message;
      }
      const isDue = !hand.conditions && !hand.isSurveyed && this.line.beats >= (hand.refusal?.until ?? 0);
      if (isDue) void this.#survey(hand, stage);
    }
    return [...this.#hands.values()];
  }

  async #survey(hand: Hand, stage: Stage): Promise<void> {
    const { peer } = hand;
    const problem = (message: string): Survey => ({ problem: { code: "no-workers", message } });
    hand.isSurveyed = true;
    const request: ToWorker = { kind: "survey", assignment: this.assignment(stage) };
    const survey =
      peer.about?.version === version
        ? await peer.ask(request).then(
            (reply) => (isSurvey(reply) ? reply : problem("Its conditions are malformed.")),
            (error: unknown) => problem(`It ${messageOf(error)}.`),
          )
        : problem(`It has version ${peer.about?.version} of lab, and the runner has ${version}.`);
    hand.isSurveyed = false;
    if (peer.gone.aborted || stage !== this.#stage) return;
    if ("problem" in survey) this.turnAway(hand, survey.problem, absence.differs);
    else if (this.line.beats >= (hand.refusal?.until ?? 0)) hand.conditions = survey.conditions;
    this.wake();
  }

  #pause(hands: readonly Hand[]): Paused {
    const { address, trouble } = this.line.server;
    const kept = "No trial is lost or scored for it.";
    if (!this.line.isUp) {
      const hint = `${kept} Start the server, or mend \`workers\` in lab.yaml; ${goOn}.`;
      return new Paused({
        code: "server-down",
        message: `The workers' server ${address} can't be used: ${trouble ?? "it does not answer"}.`,
        hint,
      });
    }
    const [first] = hands;
    if (!first) {
      const hint = `${kept} Start \`lab worker\` with the same address, or take \`workers\` out of lab.yaml; ${goOn}.`;
      return new Paused({ code: "no-workers", message: `No worker is connected to ${address}.`, hint });
    }
    const code = first.refusal?.code;
    const lines = hands.map(({ name, refusal }) => `Worker ${name}: ${refusal?.message}`);
    const noted = code === "no-workers" && trouble ? [`The server's last error: ${trouble}.`] : [];
    return new Paused({
      code: (hands.every(({ refusal }) => refusal?.code === code) && code) || "no-workers",
      message: ["Every worker was turned away.", ...lines.slice(0, 10), ...noted].join("\n"),
      hint: `${kept} Mend that on a worker, or start another; ${goOn}.`,
    });
  }
}
