import { setTimeout as sleep } from "node:timers/promises";

const firstMilliseconds = 1000;
const longestMilliseconds = 32_000;

/**
 * Holds back all trials after a subject's own endpoint has said "try again". The pause doubles while that goes on, so
 * that five tries in a row, and the control after them, outlast a limit that counts by the minute.
 */
export class BackOff {
  #pause = 0;
  #refusedAt = Number.NEGATIVE_INFINITY;

  /** Gives what takes the news of whether this trial was refused. */
  async wait(signal: AbortSignal): Promise<(wasRefused: boolean) => void> {
    for (let left = this.#left(); left > 0; left = this.#left()) await sleep(left, undefined, { signal });
    const started = performance.now();
    return (wasRefused) => {
      // A trial that began before the last refusal tells nothing new.
      if (started < this.#refusedAt) return;
      this.#pause = wasRefused ? Math.min(Math.max(firstMilliseconds, 2 * this.#pause), longestMilliseconds) : 0;
      if (wasRefused) this.#refusedAt = performance.now();
    };
  }

  #left(): number {
    return this.#refusedAt + this.#pause - performance.now();
  }
}
