import { mean, variance } from "simple-statistics";

/** A call, as it was sent. */
export interface Position {
  /** Calls in flight, with this one. */
  position: number;
  /** The level that was being tried. None before the first answer, since the server may be loading the model. */
  level: number | undefined;
}

/** Calls that take this many times as long at a higher level are waiting in the server's own queue. */
const queueing = 1.35;
const queueingAfterHalfStep = 1.25;
/** Calls that take less than this many times as long allow a larger step. */
const flat = 1.1;
/** Added to each latency, so that noise in very quick calls decides nothing. */
const noiseMilliseconds = 20;
/** Without a sign that calls overlap, latency alone decides only from this many calls that went one at a time. */
const minSerialSamples = 4;
const maxSamples = 32;
const maxRestRounds = 128;

/**
 * Finds how many calls a server works on at one time, for servers that queue the rest and never answer 429. It tries a
 * higher level, and keeps it unless calls then take longer. Latency is compared as its logarithm, for a unit of work.
 */
export class LatencyProbe {
  /** The most calls that may be in flight. */
  level: number;
  /** The highest level that has been kept. */
  proven = 1;
  /** The highest level at which calls took no longer. A level is also kept if they take a little longer. */
  #flatLevel = 1;
  /** The most calls that the server has been seen to work on together, since one overtook the others. */
  overlap = 1;
  readonly #cap: number;
  #low: number[] = [];
  /** `least` leaves out what this process may have added. */
  #high: { sample: number; least: number }[] = [];
  #hasQueued = false;
  /** Calls to be answered before the next level is tried. */
  #rest = 0;
  #restRounds = 1;
  /** Early samples are few, so the last step is tried again when the next one fails. */
  #lastStep: "unchecked" | "checking" | "checked" | undefined;

  constructor(cap: number) {
    this.#cap = cap;
    this.level = Math.min(2, cap);
  }

  /** The most calls that are known not to queue. */
  get unqueued(): number {
    if (this.proven === 1 && this.level > 2) return 2;
    return Math.min(this.proven, Math.max(this.#flatLevel, this.overlap));
  }

  /** What gives the milliseconds that an amount of work takes when it does not queue, as far as is known now. */
  usual(): ((work: number) => number) | undefined {
    if (this.#low.length === 0) return undefined;
    const pace = Math.exp(mean(this.#low));
    return (work) => pace * work - noiseMilliseconds;
  }

  /** `delay`: how many of the milliseconds may have been lost in this process, and not at the server. */
  answered({ position, level }: Position, milliseconds: number, work: number, delay: number): void {
    const sampleOf = (time: number): number => Math.log((time + noiseMilliseconds) / work);
    const sample = sampleOf(milliseconds);
    const isTrying = this.level > this.proven;
    if (position <= this.proven && (!isTrying || this.#low.length === 0)) {
      this.#low = [...this.#low.slice(1 - maxSamples), sample];
      if (!isTrying && --this.#rest <= 0) this.#raise(this.proven >= 4 && this.#lastStep === "checked" ? 1.5 : 2);
    } else if (isTrying && level === this.level && position > this.proven && position >= 0.75 * this.level) {
      const least = sampleOf(Math.max(milliseconds - delay, milliseconds / 4));
      this.#high = [...this.#high.slice(-Math.max(maxSamples, this.level)), { sample, least }];
      if (this.#high.length >= Math.max(2, Math.min(this.level / 4, maxSamples / 2))) this.#decide();
    } else if (isTrying && level === undefined && this.overlap > 1 && this.proven === 1) {
      // The first two calls ended together.
      this.#raise(4);
    }
  }

  #decide(): void {
    // With no call to compare with, the level is not known to be safe.
    if (this.#low.length === 0) {
      this.#goBack();
      return;
    }
    const [low, high] = [this.#low, this.#high.map(({ sample }) => sample)];
    const rise = mean(high) - mean(low);
    const leastRise = mean(this.#high.map(({ least }) => least)) - mean(low);
    const freedom = low.length + high.length - 2;
    const spread = (variance(low) * low.length + variance(high) * high.length) / freedom;
    // The standard error, widened where few samples say little of the spread.
    const error = Math.sqrt(spread / low.length + spread / high.length) * (1 + 2 / freedom);
    // While chance could explain the difference, more calls are heard.
    const doubt = high.length < Math.min(4 + 2 * this.level, maxSamples) ? error : 0;
    const bound = Math.log(this.level < 2 * this.proven ? queueingAfterHalfStep : queueing);
    const maybeSerial = this.proven === 1 && this.overlap === 1;
    // Calls don't get quicker in company: the first one was slow for another reason.
    if (rise + 2 * error < -bound && this.#lastStep === undefined) this.#measureAgain(1);
    else if (leastRise - doubt >= bound) this.#goBack();
    else if (this.overlap >= 0.75 * this.level && rise - doubt < Math.log(flat)) this.#keep(high, true);
    else if (rise + doubt / 4 >= bound) return;
    // The first calls to end are those that waited least, so near a known limit a whole round is heard.
    else if (this.#hasQueued && high.length < this.level) return;
    else if (!maybeSerial || low.length >= minSerialSamples) this.#keep(high, rise < Math.log(flat));
    else if (high.length >= minSerialSamples) this.#settle();
  }

  #raise(times: number): void {
    this.level = Math.min(Math.floor(this.proven * times), this.#cap);
    this.#high = [];
  }

  #keep(samples: number[], isFlat: boolean): void {
    this.proven = this.level;
    if (isFlat) this.#flatLevel = this.level;
    this.#low = (isFlat ? [...this.#low, ...samples] : samples).slice(-maxSamples);
    if (this.#lastStep === "checking") {
      this.#settle();
      return;
    }
    // The steps that failed before this one met noise, and no limit.
    this.#restRounds = 2;
    this.#raise(isFlat && this.proven >= 4 && this.proven <= 16 && !this.#hasQueued ? 4 : 2);
    this.#lastStep = (isFlat || this.#hasQueued) && this.proven >= 16 ? "checked" : "unchecked";
  }

  #goBack(): void {
    const step = this.level / this.proven;
    this.#hasQueued = this.proven > 1;
    if (step > 2) this.#raise(2);
    else if (step > 1.5 && this.proven >= 4 && this.#lastStep !== "checking") this.#raise(1.5);
    else if (this.proven === 1 || this.#lastStep === "checked") this.#settle();
    else {
      this.#measureAgain(Math.ceil(this.proven / 2));
      this.#lastStep = "checking";
    }
  }

  #measureAgain(level: number): void {
    this.level = this.proven = level;
    this.#low = [];
    this.#rest = Math.min(level, maxSamples);
    this.#lastStep = "unchecked";
  }

  #settle(): void {
    this.level = this.proven;
    this.#lastStep = "checked";
    this.#restRounds = Math.min(3 * this.#restRounds, maxRestRounds);
    this.#rest = this.#restRounds * this.level;
  }
}
