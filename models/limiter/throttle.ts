import { MinuteWindow, minute, probeMilliseconds } from "./minute.ts";
import { Noise, type Request, type Run } from "./noise.ts";

/** A moment at which the provider was at its limit, and the requests that it had accepted by then. */
interface Mark {
  at: number;
  accepted: number;
}

export interface Sent extends Request {
  serial: number;
  /** The other calls that were in flight, and the refusals that had been heard. */
  others: number;
  refusals: number;
  /** It went over the limit for a minute, to see whether that still holds. */
  isProbe: boolean;
  /** It was held back after a refusal. */
  wasPaused: boolean;
}

/** A rate is measured over at least this many accepted requests, if there are so many, and at most this long. */
const minSpan = 8;
const maxSpanMilliseconds = 600_000;
/** A limit is kept this far under the measured one at first, and passed after this many calls. */
const margin = 0.05;
const probeCalls = 40;
/** A limit on calls at one time is also passed after this long, since calls can take minutes. */
const probeSlotsMilliseconds = 30_000;
const pauseMilliseconds = { least: 250, first: 2000, most: 5000 };
/** Longer than the minute that most limits count. */
const patienceMilliseconds = 70_000;
/** Whether refusals show a limit is judged on at most this many requests. */
const maxRecent = 100;
/** The first requests go out slowly, so they show how many are refused at random. */
const firstControls = 30;

/**
 * Finds a provider's limit from the requests that it refuses. It is taken for a limit on calls at one time, until a
 * refusal with fewer in flight shows it to be a rate, and for a count in each minute if the provider then stays closed.
 * Each is set to what the provider accepted, and is tested again later. Times are those of `performance.now()`.
 */
export class Throttle {
  readonly #noise = new Noise();
  readonly #window = new MinuteWindow();
  #sent = 0;
  #refused = 0;
  #recent: Sent[] = [];
  /** Refusals of requests up to this one have been acted on. */
  #handled = 0;
  #marks: Mark[] = [];
  /** The refusals that set the last mark. */
  #evidence: Run | undefined;
  #isRate = false;
  /** How often the limit was soon met again with fewer calls in flight. */
  #falls = 0;
  /** Calls in flight when the limit was last met. */
  #calls = 0;
  /** Milliseconds between requests, at the measured rate. */
  #gap = 0;
  /** The most calls that the provider has taken at one time since the last mark. */
  #peak = 0;
  /** How often in a row the same limit on calls at one time was met. Each time, it is tested less often. */
  #repeats = 0;
  /** The fewest milliseconds that a refusal has taken to arrive. */
  #roundTrip = 1000;
  #dueAt = 0;
  /** Pauses since the provider last accepted a request. */
  #pauses = 0;
  #isPaused = false;
  #refusingSince: number | undefined;
  #refusedAt = 0;

  /** The most calls that may be in flight. */
  ceiling(now: number): number {
    if (this.#isRate || this.#calls === 0) return Number.POSITIVE_INFINITY;
    return Math.max(1, Math.round(this.#calls * Math.max(1 - margin / 2, this.#growth(now))));
  }

  /** When the next request may go out, if it is ready at this time. */
  nextAt(time: number): number {
    // Each waiting call then fails at once, so that the study can pause.
    return this.isHopeless ? time : this.#window.nextAt(Math.max(time, this.#dueAt));
  }

  /** The provider has refused, and answered nothing, for longer than a rate limit lasts. */
  get isHopeless(): boolean {
    return this.#refusedAt - (this.#refusingSince ?? this.#refusedAt) > patienceMilliseconds;
  }

  /** `due`: when it should have gone out. A late timer must not lower the rate. */
  sent(now: number, due: number, others: number): Sent {
    const growth = this.#growth(now);
    const isMeasured = !this.#isRate || this.#gap > 0 || this.#window.isOn;
    const request = {
      at: now,
      serial: ++this.#sent,
      others,
      refusals: this.#refused,
      isControl: this.#sent <= firstControls || (growth < 1 && isMeasured),
      isProbe: false,
      wasPaused: this.#isPaused,
      isRefused: false,
    };
    request.isProbe = this.#window.sent(request);
    this.#isPaused = false;
    this.#recent = [...this.#recent.slice(1 - 10 * maxRecent), request];
    // Near the limit, each request waits to hear whether the one before it was refused.
    const isTesting = !this.#isRate && others >= this.#calls && growth < 1.5;
    const caution = this.#marks.length > 0 ? (1.5 * this.#roundTrip) / (isTesting ? 1 : Math.max(1, this.#since())) : 0;
    this.#dueAt = due + Math.max(this.#gap / growth, caution);
    return request;
  }

  /** The provider is at work on a call. */
  isWorking(): void {
    this.#refusingSince = undefined;
  }

  answered(request: Sent): void {
    this.isWorking();
    if (request.isProbe) this.#window.probeAnswered(request);
    if (request.refusals === this.#refused) this.#peak = Math.max(this.#peak, request.others + 1);
    const place = this.#recent.indexOf(request);
    let first = place;
    while (this.#recent[first - 1]?.isRefused && !this.#recent[first]?.wasPaused) first--;
    // If the limit has been met since, that may explain the refusals.
    if (request.serial > this.#handled || request.serial <= firstControls) {
      this.#noise.accepted(request, this.#recent.slice(first, place));
    }
    const wasOutage = request.isProbe && !this.#window.isOn;
    const wasChance = this.#evidence !== undefined && this.#noise.explains(this.#evidence);
    if (wasOutage || wasChance) this.#forgetLimit();
  }

  #forgetLimit(): void {
    this.#evidence = undefined;
    this.#window.stop();
    this.#marks = [];
    this.#isRate = false;
    this.#calls = this.#falls = this.#gap = this.#dueAt = 0;
  }

  /** `retryAfter` is in seconds. */
  refused(request: Sent, now: number, retryAfter: number | undefined): void {
    // Those of the others that have since been refused were never in flight.
    const flying = Math.max(0, request.others - (this.#refused - request.refusals));
    request.isRefused = true;
    this.#refused++;
    this.#window.refused(request, now);
    this.#roundTrip = Math.min(now - request.at, this.#roundTrip);
    if (now - this.#refusedAt > patienceMilliseconds) this.#refusingSince = undefined;
    this.#refusingSince ??= now;
    this.#refusedAt = now;
    if (request.isProbe) {
      this.#handled = request.serial;
      this.#dueAt = Math.max(this.#dueAt, now + 1000 * (retryAfter ?? 0));
      return;
    }
    const last = this.#marks.at(-1);
    const since = this.#since();
    const isSameRun = request.serial <= this.#handled || since <= 0;
    if (this.#evidence && isSameRun) {
      this.#evidence = { refused: this.#evidence.refused + 1, sent: this.#evidence.sent + 1 };
    }
    if (last && request.serial <= this.#handled) {
      // The mark counted this request as accepted, and as in flight.
      last.accepted = Math.min(last.accepted, this.#sent - this.#refused);
      this.#calls = Math.max(1, Math.min(this.#calls, flying));
      if (this.#window.isOn) this.#window.start(now, this.#dueAt - last.at);
      return;
    }
    if (!last || !isSameRun) {
      const excess = this.#noise.excess(this.#recent.slice(-maxRecent).filter(({ serial }) => serial > this.#handled));
      // The next request goes at once: at a limit, it is refused too.
      if (!excess) this.#dueAt = Math.min(this.#dueAt, now);
      if (!excess) return;
      this.#evidence = excess;
    }
    this.#handled = this.#sent;
    const wasRate = this.#isRate && now - (last?.at ?? 0) < maxSpanMilliseconds;
    // Under a limit on calls at one time, a call that ends makes room for another, so the count does not keep falling.
    const isSame = Math.abs(flying - this.#calls) <= margin * flying;
    if (since < Math.max(minSpan, flying / 2)) this.#falls += Number(flying < this.#calls);
    else if (isSame) this.#falls = 0;
    this.#isRate = wasRate || flying === 0 || flying < 0.75 * Math.max(this.#calls, this.#peak) || this.#falls >= 3;
    this.#repeats = isSame ? Math.min(this.#repeats + 1, 3) : 0;
    this.#peak = 0;
    this.#calls = flying;
    if (!last || since > 0) this.#mark(now);
    if (this.#isRate) this.#hold(now, retryAfter);
  }

  /** Between two moments at its limit, a provider accepts requests at just its rate. */
  #mark(now: number): void {
    const accepted = this.#sent - this.#refused;
    const marks = this.#marks.filter(({ at }) => now - at < maxSpanMilliseconds);
    const start = marks.findLastIndex((mark) => accepted - mark.accepted >= minSpan);
    this.#marks = [...marks.slice(Math.max(0, start)), { at: now, accepted }];
    const from = marks[Math.max(0, start)];
    this.#gap = from && this.#isRate && !this.#window.isOn ? (now - from.at) / (accepted - from.accepted) : 0;
    this.#pauses = 0;
  }

  #hold(now: number, retryAfter: number | undefined): void {
    const limit = this.#window.count;
    const { least, first, most } = pauseMilliseconds;
    const pause = Math.min(Math.max(least, Math.min(minute / limit, first)) * 2 ** this.#pauses, most);
    const maybeChance = !retryAfter && this.#noise.share ** this.#pauses > 0.02;
    this.#pauses++;
    this.#dueAt = now + Math.max(this.#gap, retryAfter ? 1000 * retryAfter : pause);
    this.#isPaused = true;
    // A limit that refills evenly accepts at most two minutes' worth in one, so it would have opened by now.
    const closed = now + 1000 * (retryAfter ?? 0) - (this.#marks.at(-1)?.at ?? now);
    const maybeEven = closed < Math.max(probeMilliseconds.least, (2.2 * minute) / limit);
    if (!this.#window.isOn && (maybeEven || maybeChance)) return;
    this.#window.start(now, closed);
    this.#gap = 0;
  }

  /** Requests accepted since the last mark. */
  #since(): number {
    return this.#sent - this.#refused - (this.#marks.at(-1)?.accepted ?? 0);
  }

  #growth(now: number): number {
    const mark = this.#marks.at(-1);
    if (!mark) return 1;
    const rounds = this.#since() / Math.max(probeCalls / 2, 2 * this.#calls);
    const progress = this.#isRate
      ? this.#since() / probeCalls
      : Math.max(rounds, (now - mark.at) / probeSlotsMilliseconds) / (1 + this.#repeats);
    return 1 - margin + margin * progress ** 4;
  }
}
