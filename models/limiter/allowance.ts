/** Trials that may start before the cost of one is known. */
const firstTrials = 4;

/** How many of one model's calls and trials may be under way, so that they fit in what is left of a budget. */
export class Allowance {
  /** It fades, so that one huge call does not slow a study for good. */
  #dearestCall = 0;
  #trials = 0;
  #trialDollars = 0;

  called(dollars: number): void {
    this.#dearestCall = Math.max(dollars, 0.99 * this.#dearestCall);
  }

  tried(dollars: number): void {
    this.#trials++;
    this.#trialDollars += dollars;
  }

  /** A trial that a budget cuts short is paid for and lost, so trials are bounded as well as calls. */
  within(dollars: number | undefined): { calls: number; trials: number } {
    if (dollars === undefined || this.#dearestCall === 0) return { calls: Infinity, trials: Infinity };
    const paidFor = this.#trialDollars > 0 ? (dollars * this.#trials) / this.#trialDollars : Infinity;
    return {
      calls: Math.max(1, Math.floor(dollars / this.#dearestCall)),
      trials: Math.max(1, Math.floor(Math.min(paidFor, firstTrials + 2 * this.#trials))),
    };
  }
}
