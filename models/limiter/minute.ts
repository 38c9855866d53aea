/** With a little to spare, since requests take unequal times to arrive. */
export const minute = 60_200;
/** The waits between probes. None is sent so shortly before the minute has room anyway. */
export const probeMilliseconds = { least: 2000, first: 10_000, most: 180_000 };

/**
 * Keeps to a count of requests in any minute, once a provider has shown that it counts so. Now and then one request
 * goes over the count, as a probe: the provider's minute may have begun anew, or its limit may be gone.
 */
export class MinuteWindow {
  /** The requests of the last minute that have not been refused. */
  #requests: { at: number }[] = [];
  #limit: number | undefined;
  #probeAt = 0;
  #wait = 0;
  #wasProbeAnswered = false;

  get isOn(): boolean {
    return this.#limit !== undefined;
  }

  get count(): number {
    return Math.max(1, this.#requests.length);
  }

  /** When a request may go out, if it is ready at this time. */
  nextAt(time: number): number {
    const probeAt = Math.max(time, this.#probeAt);
    return probeAt < this.#opensAt() - probeMilliseconds.least ? probeAt : Math.max(time, this.#opensAt());
  }

  /** Gives whether it is a probe. */
  sent(request: { at: number }): boolean {
    const isProbe = request.at + 1 < this.#opensAt();
    this.#forget(request.at - minute);
    this.#requests.push(request);
    if (isProbe) {
      this.#wait = Math.min(2 * this.#wait, probeMilliseconds.most);
      this.#probeAt = request.at + this.#wait;
    }
    return isProbe;
  }

  refused(request: { at: number }, now: number): void {
    this.#requests = this.#requests.filter((other) => other !== request);
    this.#forget(now - minute);
    this.#wasProbeAnswered = false;
  }

  probeAnswered(probe: { at: number }): void {
    if (this.#wasProbeAnswered) this.stop();
    this.#wasProbeAnswered = true;
    this.#forget(probe.at);
    this.#probeAt = 0;
    this.#wait = Math.max(probeMilliseconds.least, this.#wait / 8);
  }

  /** The provider takes no more than it has, and has been closed for so many milliseconds. */
  start(now: number, closed: number): void {
    this.#limit = this.count;
    this.#wait = Math.max(probeMilliseconds.least, Math.min(closed, probeMilliseconds.first));
    this.#probeAt = now + this.#wait;
  }

  stop(): void {
    this.#limit = undefined;
  }

  #opensAt(): number {
    const oldest = this.#limit === undefined ? undefined : this.#requests.at(-this.#limit);
    return oldest ? oldest.at + minute : 0;
  }

  #forget(before: number): void {
    while ((this.#requests[0]?.at ?? before) < before) this.#requests.shift();
  }
}
