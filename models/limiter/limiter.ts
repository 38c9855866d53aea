import { LatencyProbe, type Position } from "./latency.ts";
import { type Sent, Throttle } from "./throttle.ts";

/** The most calls at one time to a model that has no `concurrency`. */
const maxConcurrency = 512;
/** Requests go out this far apart, or less for quick calls, so that a refusal is heard before many more are sent. */
const spacingMilliseconds = 10;
/** Requests that a late timer has held back go out together, for up to this much of its delay. */
const catchUpMilliseconds = 500;
/** How often the event loop's delay is measured. */
const tickMilliseconds = 100;
/** About how many turns of the event loop it takes to send a request and read its answer. */
const turnsPerCall = 3;
/** A request that has been out for this long was not refused. */
const acceptedMilliseconds = 5000;
/** Trials that do more than call the model get enough seats to keep at least this part of its slots busy. */
const targetUse = 0.6;

/** What a call told of the provider. `work` is a measure of the call's size. */
export type Result =
  | { kind: "answered"; work: number }
  | { kind: "refused"; retryAfter?: number }
  /** `silent`: the caller left before the provider had said anything. */
  | { kind: "silent" | "other" };

/** Leave to send one request. */
export interface Slot {
  /** Since when the server has surely been working on the request. Until then, it may be in the server's own queue. */
  servedAt: number | undefined;
  /** The request goes out now. On a worker, that is a while after the slot was given. */
  start(): void;
  /** Gives the milliseconds for which the server really worked on it. */
  release(result: Result): number;
}

interface Flying extends Slot, Position {
  sentAt: number;
  request: Sent;
  /** The longest delay of the event loop since it was sent. */
  stall: number;
  /** How many calls the server was then known to work on at one time. */
  unqueued: number;
  usual: ReturnType<LatencyProbe["usual"]>;
}

type Waiter = () => void;

/**
 * All the traffic to one model: how many calls go out, how fast, and how many trials may be under way. A trial takes a
 * seat before it starts, and there are only so many seats that its calls seldom wait.
 */
export class Limiter {
  readonly #latency: LatencyProbe;
  readonly #throttle = new Throttle();
  readonly #flying: Flying[] = [];
  readonly #calls: Waiter[] = [];
  readonly #trials: Waiter[] = [];
  #seated = 0;
  #ended = 0;
  /** The milliseconds that trials have been seated and that calls have been open, and both counts at the time `at`. */
  readonly #usage = { seatTime: 0, callTime: 0, at: 0, seats: 0, calls: 0 };
  #sentAt = Number.NEGATIVE_INFINITY;
  #spacing = spacingMilliseconds;
  #timer: NodeJS.Timeout | undefined;
  /** When the timer for the next call was to fire. */
  #timerAt = Number.POSITIVE_INFINITY;
  #ticker: NodeJS.Timeout | undefined;
  #tickedAt = 0;
  #answers = 0;
  #answeredSentAt = 0;
  #affordable = { calls: Number.POSITIVE_INFINITY, trials: Number.POSITIVE_INFINITY };

  constructor(cap: number = maxConcurrency) {
    this.#latency = new LatencyProbe(cap);
  }

  /** The most calls that may be in flight now. */
  get limit(): number {
    return Math.min(this.#latency.level, this.#throttle.ceiling(performance.now()), this.#affordable.calls);
  }

  /** How many trials it could keep busy. */
  get capacity(): number {
    return Math.max(this.limit, this.#seated);
  }

  /** The calls and trials that it is holding back. */
  get waiting(): number {
    return this.#calls.length + this.#trials.length;
  }

  /** Whether a request that went out after this time has been answered. */
  hasAnsweredSince(time: number): boolean {
    return this.#answeredSentAt > time;
  }

  get isHopeless(): boolean {
    return this.#throttle.isHopeless;
  }

  /** Keeps what is under way within what a budget can pay for. */
  afford(affordable: { calls: number; trials: number }): void {
    this.#affordable = affordable;
  }

  /** Gives nothing as soon as the signal aborts. A retry goes to the front. */
  slot(signal: AbortSignal | undefined, isRetry: boolean): Promise<Slot | undefined> {
    return this.#join(this.#calls, isRetry, signal, () => this.#send());
  }

  /** Gives what frees the seat, or nothing as soon as the signal aborts. */
  seat(signal: AbortSignal): Promise<(() => void) | undefined> {
    return this.#join(this.#trials, false, signal, () => {
      this.#seated++;
      return () => {
        this.#seated--;
        this.#ended++;
        this.#advance();
      };
    });
  }

  #join<T>(queue: Waiter[], isFirst: boolean, signal: AbortSignal | undefined, grant: () => T): Promise<T | undefined> {
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve(undefined);
      const leave = (): void => {
        queue.splice(queue.indexOf(waiter), 1);
        resolve(undefined);
        this.#advance();
      };
      const waiter: Waiter = () => {
        signal?.removeEventListener("abort", leave);
        resolve(grant());
      };
      signal?.addEventListener("abort", leave);
      queue[isFirst ? "unshift" : "push"](waiter);
      this.#advance();
    });
  }

  #advance(): void {
    clearTimeout(this.#timer);
    const isReady = (): boolean => this.#calls.length > 0 && this.#flying.length < this.limit;
    while (isReady()) {
      const now = performance.now();
      const wait = this.#dueAt(now) - now;
      if (wait >= 1) {
        this.#timerAt = now + wait;
        this.#timer = setTimeout(() => this.#advance(), Math.ceil(wait));
        break;
      }
      this.#calls.shift()?.();
    }
    if (!isReady()) this.#timerAt = Number.POSITIVE_INFINITY;
    const usage = this.#usage;
    const now = performance.now();
    usage.seatTime += usage.seats * (now - usage.at);
    usage.callTime += usage.calls * (now - usage.at);
    while (this.#trials.length > 0 && this.#seated < this.#seats()) this.#trials.shift()?.();
    Object.assign(usage, { at: now, seats: this.#seated, calls: this.#flying.length + this.#calls.length });
  }

  #dueAt(now: number): number {
    const readyAt = Math.max(Math.min(this.#timerAt, now), now - catchUpMilliseconds);
    return this.#throttle.nextAt(Math.max(readyAt, this.#sentAt + this.#spacing));
  }

  #tick(): void {
    const now = performance.now();
    for (const call of this.#flying) {
      call.stall = Math.max(call.stall, now - Math.max(call.sentAt, this.#tickedAt + tickMilliseconds));
    }
    this.#tickedAt = now;
    clearTimeout(this.#ticker);
    if (this.#flying.length > 0) this.#ticker = setTimeout(() => this.#tick(), tickMilliseconds).unref();
  }

  #seats(): number {
    // Trials that are under way come first.
    if (this.#calls.length > 1) return 1;
    const { limit } = this;
    const { seatTime, callTime } = this.#usage;
    // The more slots there are, the fuller they can be before calls have to wait.
    const busy = Math.max(targetUse * limit, limit - Math.sqrt(limit) / 2);
    // How much of its time a trial spends in calls is trusted only as evidence comes in.
    const spare = Math.min((busy * seatTime) / (callTime || 1) - limit, this.#ended + this.#answers / 4);
    return Math.min(limit + Math.max(0, Math.floor(spare)), this.#affordable.trials);
  }

  #send(): Slot {
    const now = performance.now();
    this.#sentAt = this.#dueAt(now);
    const position = this.#flying.length + 1;
    const { level, unqueued } = this.#latency;
    const call: Flying = {
      position,
      level: this.#answers > 0 ? level : undefined,
      usual: position > unqueued ? this.#latency.usual() : undefined,
      unqueued,
      sentAt: now,
      servedAt: position <= unqueued ? now : undefined,
      request: this.#throttle.sent(now, this.#sentAt, position - 1),
      stall: 0,
      start() {
        call.sentAt = performance.now();
        if (call.servedAt !== undefined) call.servedAt = call.sentAt;
      },
      release: (result) => this.#release(call, result),
    };
    this.#flying.push(call);
    this.#tick();
    return call;
  }

  #release(call: Flying, result: Result): number {
    const now = performance.now();
    this.#tick();
    const place = this.#flying.indexOf(call);
    this.#flying.splice(place, 1);
    let served = now - call.sentAt;
    if (result.kind === "silent") served = now - (call.servedAt ?? now);
    if (result.kind === "refused") {
      if (call.sentAt - (this.#flying[0]?.sentAt ?? now) > acceptedMilliseconds) this.#throttle.isWorking();
      this.#throttle.refused(call.request, now, result.retryAfter);
    }
    if (result.kind === "answered") {
      // A call that a later one overtook is slow, and gets no excuse from a queue.
      for (const earlier of this.#flying.slice(0, place)) earlier.servedAt = earlier.sentAt;
      const usual = (call.usual ?? this.#latency.usual())?.(result.work);
      const sinceServed = now - (call.servedAt ?? call.sentAt);
      // The first calls may have spent most of their time on loading the model.
      const justAfter = Math.min(served, usual ?? 0) / (call.level === undefined ? 50 : 6);
      this.#latency.overlap = Math.max(this.#latency.overlap, place + 1, sinceServed < justAfter ? 2 : 1);
      this.#latency.answered(call, served, result.work, turnsPerCall * call.stall);
      this.#throttle.answered(call.request);
      this.#answeredSentAt = Math.max(this.#answeredSentAt, call.sentAt);
      this.#answers++;
      this.#spacing = Math.min(spacingMilliseconds, served / call.position / 3);
      if (usual !== undefined && explains(usual, sinceServed, served)) served = sinceServed;
    }
    for (const [ahead, next] of this.#flying.entries()) if (ahead < next.unqueued) next.servedAt ??= now;
    this.#advance();
    return served;
  }
}

/** Whether a call took about the usual time without its supposed wait in the server's queue, and longer with it. */
function explains(usual: number, without: number, whole: number): boolean {
  return without > usual / 1.5 && without < usual * 1.5 && without * whole > usual ** 2;
}
