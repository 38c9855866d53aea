import type { Slot } from "../models/limiter/limiter.ts";

/** One of the subject's model calls, on its clock. */
export interface TimedCall {
  /** The clock's time when the subject asked, in milliseconds. */
  readonly from: number;
  /** Set while a request is with the provider. */
  slot?: Pick<Slot, "servedAt">;
  /** `served`: the milliseconds of the call that are the subject's. */
  end(served: number): void;
}

/**
 * The time that a trial would have taken if the lab had never made it wait. While calls are open, it shows the furthest
 * that any of them has got: when it was asked, plus the time that the provider has worked on it. So queues, failed
 * attempts and pauses cost nothing, and calls that were asked together overlap even if they are served one by one.
 */
export class TrialClock {
  readonly #started = performance.now();
  readonly #open = new Set<TimedCall>();
  /** The time when a call last began or ended. */
  #reached = 0;
  #reachedAt = this.#started;
  #doubtful = 0;

  get seconds(): number {
    return this.#read() / 1000;
  }

  get waitedSeconds(): number {
    return Math.max(0, performance.now() - this.#started - this.#read()) / 1000;
  }

  /** The part of `seconds` that calls may have spent in the server's own queue. */
  get doubtfulSeconds(): number {
    return this.#doubtful / 1000;
  }

  /** `sure`: the milliseconds since the calls ahead of it ended. A call that ended right after them did not queue. */
  doubt(served: number, sure: number): void {
    if (sure > served / 6 && served > sure) this.#doubtful += served - sure;
  }

  /** A call that repeats one that the provider failed starts from that one's time. */
  call(repeats?: TimedCall): TimedCall {
    const from = repeats?.from ?? this.#read();
    if (repeats || this.#open.size === 0) this.#reached = from;
    const call: TimedCall = {
      from,
      end: (served) => {
        this.#open.delete(call);
        this.#reached = Math.max(this.#reached, from + served);
        this.#reachedAt = performance.now();
      },
    };
    this.#open.add(call);
    return call;
  }

  #read(): number {
    const now = performance.now();
    if (this.#open.size === 0) return this.#reached + now - this.#reachedAt;
    return Math.max(this.#reached, ...[...this.#open].map(({ from, slot }) => from + now - (slot?.servedAt ?? now)));
  }
}
