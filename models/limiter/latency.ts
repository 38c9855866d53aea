import { mean } from "simple-statistics";

/** A call, as it was sent. */
export interface Position {
  /** Calls in flight, with this one. */
  position: number;
  /** The level that was being tried. None before the first answer, since the server may be loading the model. */
  level: number | undefined;
}

/** Calls that take this many times as long at a higher level are waiting in the server's own queue. */
const queueing = 1.35;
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
  /** The most calls that are known not to queue. */
  proven = 1;
  /** A call has overtaken another, or ended just after it, which none does on a server with one slot. */
  hasOverlapped = false;
  readonly #cap: number;
  #low: number[] = [];
  #high: number[] = [];
  /** Calls to be answered before the next level is tried. */
  #rest = 0;
  #restRounds = 2;
  /** Early samples are few, so the last step is tried again when the next one fails. */
  #lastStep: "unchecked" | "checking" | "checked" | undefined;

  constructor(cap: number) {
    this.#cap = cap;
    this.level = Math.min(2, cap);
  }

  /** What gives the milliseconds that an amount of work takes when it does not queue, as far as is known now. */
  usual(): ((work: number) => number) | undefined {
    if (this.#low.length === 0) return undefined;
    const pace = Math.exp(mean(this.#low));
    return (work) => pace * work - noiseMilliseconds;
  }

  answered({ position, level }: Position, milliseconds: number, work: number): void {
    const sample = Math.log((milliseconds + noiseMilliseconds) / work);
    const isTrying = this.level > this.proven;
    if (position <= this.proven && (!isTrying || this.#low.length === 0)) {
      this.#low = [...this.#low.slice(1 - maxSamples), sample];
      if (!isTrying && --this.#rest <= 0) this.#raise(2);
    } else if (isTrying && level === this.level && position > Math.max(this.proven, 0.75 * this.level)) {
      this.#high.push(sample);
    }
    if (this.#high.length < Math.max(2, Math.min(this.level / 4, maxSamples / 2))) return;
    const maybeSerial = this.proven === 1 && !this.hasOverlapped;
    // With no call to compare with, the level is not known to be safe.
    const ratio = this.#low.length > 0 ? Math.exp(mean(this.#high) - mean(this.#low)) : Number.POSITIVE_INFINITY;
    // Calls don't get quicker in company: the first one was slow for another reason.
    if (ratio < 1 / queueing && this.#lastStep === undefined) this.#measureAgain(1);
    else if (ratio >= queueing) this.#goBack();
    else if (!maybeSerial || this.#low.length >= minSerialSamples) this.#keep(ratio);
    else if (this.#high.length < minSerialSamples) return;
    else this.#settle();
    this.#high = [];
  }

  #raise(times: number): void {
    this.level = Math.min(this.proven * times, this.#cap);
  }

  #keep(ratio: number): void {
    this.proven = this.level;
    this.#low = this.#high;
    if (this.#lastStep === "checking") {
      this.#settle();
      return;
    }
    // The steps that failed before this one met noise, and no limit.
    this.#restRounds = 1;
    this.#raise(ratio < flat && this.proven >= 4 && this.#lastStep !== "checked" ? 4 : 2);
    this.#lastStep = "unchecked";
  }

  #goBack(): void {
    if (this.proven === 1 || this.#lastStep === "checked") {
      this.#settle();
      return;
    }
    this.#measureAgain(Math.ceil(this.proven / 2));
    this.#lastStep = "checking";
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
    this.#restRounds = Math.min(2 * this.#restRounds, maxRestRounds);
    this.#rest = this.#restRounds * this.level;
  }
}
