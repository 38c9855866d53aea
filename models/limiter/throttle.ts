/** A moment at which the provider was at its limit. */
interface Mark {
  at: number;
  /** Requests that it had accepted by then. */
  accepted: number;
  /** Milliseconds for which it had been closed by then. */
  closed: number;
}

interface Refusal {
  serial: number;
  sentAt: number;
  /** In seconds. */
  retryAfter: number | undefined;
}

/** A rate is measured over at least this many accepted requests, and at most this long. */
const minSpan = 8;
const maxSpanMilliseconds = 180_000;
/** The rate starts this far under the measured one, and passes it after this many calls, or this long. */
const margin = 0.05;
const probeCalls = 40;
const probeMilliseconds = 30_000;
const firstPauseMilliseconds = 250;
const longestPauseMilliseconds = 5000;
/** A provider that refuses all for longer counts by the minute, and takes requests at any rate until that is used up. */
const closedMilliseconds = 2000;
/** Longer than the minute that most limits count. */
const patienceMilliseconds = 70_000;
/** Timers fire about this late, which must not lower the rate. */
const lateMilliseconds = 5;

/**
 * Finds a provider's limit from the requests that it refuses. It is taken for a limit on calls at one time, until a
 * refusal with far fewer in flight shows it to be a rate. Either is set to what the provider accepted, and then grows,
 * slowly at first, until it refuses again. Times are those of `performance.now()`.
 */
export class Throttle {
  #sent = 0;
  #refused = 0;
  /** The serial numbers of the latest refusals. */
  #recent: number[] = [];
  /** Refusals of requests up to this one have been acted on. */
  #handled = 0;
  /** Grows with each refusal that comes alone just after the lab has slowed down, and fades. */
  #noise = 0;
  #marks: Mark[] = [];
  #isRate = false;
  /** How often, in quick succession, the limit was met with fewer calls in flight. */
  #falls = 0;
  /** Calls in flight when the limit was last met. */
  #calls = 0;
  /** Milliseconds between requests, at the measured rate. */
  #gap = 0;
  /** Milliseconds that the last refusal took to arrive. */
  #roundTrip = 0;
  #dueAt = 0;
  #pauses = 0;
  #closed = 0;
  #refusingSince: number | undefined;
  #refusedAt = 0;

  /** The most calls that may be in flight. */
  ceiling(now: number): number {
    if (this.#isRate || this.#calls === 0) return Number.POSITIVE_INFINITY;
    return Math.floor(this.#calls * Math.max(1, this.#growth(now)));
  }

  /** When the next request may go out. */
  nextAt(now: number): number {
    // Each waiting call then fails at once, so that the study can pause.
    return this.isHopeless ? now : this.#dueAt;
  }

  /** The provider has refused, and answered nothing, for longer than a rate limit lasts. */
  get isHopeless(): boolean {
    return this.#refusedAt - (this.#refusingSince ?? this.#refusedAt) > patienceMilliseconds;
  }

  /** Gives the request's serial number. */
  sent(now: number): number {
    // Just after a refusal, each request waits to hear whether the one before it was refused too.
    const caution = this.#isRate ? (2 * this.#roundTrip) / (1 + Math.max(0, this.#since()) / 2) : 0;
    this.#dueAt = Math.max(
      Math.max(this.#dueAt, now - lateMilliseconds) + this.#gap / this.#growth(now),
      now + caution,
    );
    this.#noise *= 0.98;
    return ++this.#sent;
  }

  /** The provider has answered a call, or is at work on one. */
  isWorking(): void {
    this.#refusingSince = undefined;
  }

  /** `flying` leaves out the refused request. */
  refused({ serial, sentAt, retryAfter }: Refusal, now: number, flying: number): void {
    this.#roundTrip = Math.min(now - sentAt, 1000);
    this.#refused++;
    if (now - this.#refusedAt > patienceMilliseconds) this.#refusingSince = undefined;
    this.#refusingSince ??= now;
    this.#refusedAt = now;
    const last = this.#marks.at(-1);
    const accepted = this.#sent - this.#refused;
    const since = this.#since();
    this.#recent = [...this.#recent.slice(-15), serial];
    if (last && serial <= this.#handled) {
      // The mark counted this request as accepted, and as in flight.
      last.accepted = Math.min(last.accepted, accepted);
      this.#calls = Math.max(1, Math.min(this.#calls, flying));
      return;
    }
    if (!this.#showsLimit(serial, since)) {
      this.#dueAt = Math.min(this.#dueAt, now);
      return;
    }
    this.#handled = this.#sent;
    const wasRate = this.#isRate && now - (last?.at ?? 0) < maxSpanMilliseconds;
    // Under a limit on calls at one time, a call that ends makes room for another, so the count does not keep falling.
    this.#falls = since < minSpan ? this.#falls + Number(flying < this.#calls) : 0;
    this.#isRate = wasRate || flying === 0 || flying < 0.75 * this.#calls || this.#falls >= 3;
    this.#calls = flying;
    if (!last || since > 0) this.#measure({ at: now, accepted, closed: this.#closed });
    if (this.#isRate) this.#pause(now, !last || since <= 0 || this.#gap === 0, retryAfter);
  }

  #pause(now: number, backsOff: boolean, retryAfter: number | undefined): void {
    const backOff = Math.min(firstPauseMilliseconds * 2 ** this.#pauses, longestPauseMilliseconds);
    const pause = Math.max(this.#gap, backsOff ? (retryAfter ?? backOff / 1000) * 1000 : 0);
    this.#pauses++;
    this.#dueAt = now + pause;
    const open = (this.#marks.at(-1)?.at ?? now) + Math.max(closedMilliseconds, 2 * this.#gap);
    this.#closed += Math.max(0, this.#dueAt - Math.max(now, open));
  }

  /** A busy provider refuses some requests however slowly it is asked. At a limit, it refuses the next ones too. */
  #showsLimit(serial: number, since: number): boolean {
    let [first, last] = [serial, serial];
    while (this.#recent.includes(first - 1)) first--;
    while (this.#recent.includes(last + 1)) last++;
    const wasSlowed = !this.#isRate || this.#gap > 0;
    if (first === last && wasSlowed && since > 1 && since < probeCalls / 2) this.#noise++;
    if (last - first >= 1 + Math.min(3, Math.floor(this.#noise))) return true;
    // Just over a rate, the requests in between may be accepted before the first refusal is heard.
    const near = this.#recent.filter((other) => other > this.#handled && Math.abs(other - serial) < minSpan);
    return this.#marks.length > 0 && this.#noise < 0.5 && near.length >= 2;
  }

  /** Between two moments at its limit, a provider accepts requests at just its rate. */
  #measure(mark: Mark): void {
    const marks = this.#marks.filter(({ at }) => mark.at - at < maxSpanMilliseconds);
    const start = marks.findLastIndex(({ accepted }) => mark.accepted - accepted >= minSpan);
    const from = this.#isRate ? marks[start] : undefined;
    const open = from ? Math.max(0, mark.at - mark.closed - (from.at - from.closed)) : 0;
    this.#gap = from ? open / (mark.accepted - from.accepted) : 0;
    this.#marks = [...marks.slice(Math.max(0, start)), mark];
    this.#pauses = 0;
  }

  /** Requests accepted since the last mark. */
  #since(): number {
    return this.#sent - this.#refused - (this.#marks.at(-1)?.accepted ?? 0);
  }

  #growth(now: number): number {
    const mark = this.#marks.at(-1);
    if (!mark) return 1;
    const calls = this.#isRate ? probeCalls : Math.max(probeCalls, 2 * this.#calls);
    const progress = Math.max(this.#since() / calls, (now - mark.at) / probeMilliseconds);
    return 1 - margin + margin * progress ** 4;
  }
}
