import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";

const RealDate = Date;
const immediate = timers.setImmediate;

/** Simulated time. It passes only when nothing else is left to do, so a run costs no waiting and repeats exactly. */
export const clock = {
  elapsed: 0,
  /** What the wall clock showed at the start. Moving it is a jump, which timers don't feel. */
  origin: 0,
  timers: new Set(),

  after(milliseconds, fire, every) {
    const timer = { at: clock.elapsed + Math.max(0, milliseconds ?? 0), fire, every, unref: () => timer };
    clock.timers.add(timer);
    return timer;
  },

  sleep(milliseconds, value, { signal } = {}) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = () => {
        clock.timers.delete(timer);
        reject(signal.reason);
      };
      const timer = clock.after(milliseconds, () => {
        signal?.removeEventListener("abort", abort);
        resolve(value);
      });
      signal?.addEventListener("abort", abort);
    });
  },

  /** Fires timers until `isOver`, and then forgets the rest. False if that took `most` milliseconds, or never came. */
  async run(isOver, most) {
    for (const deadline = clock.elapsed + most; clock.elapsed < deadline; ) {
      // A module that is being imported is the only real thing to wait for.
      do await immediate();
      while (process.getActiveResourcesInfo().some((kind) => kind.includes("Req")));
      if (isOver() || clock.timers.size === 0) break;
      const next = [...clock.timers].reduce((first, timer) => (timer.at < first.at ? timer : first));
      clock.elapsed = next.at;
      if (next.every) next.at += next.every;
      else clock.timers.delete(next);
      next.fire();
    }
    clock.timers.clear();
    return isOver();
  },
};

export function installClock() {
  const now = () => Math.floor(clock.origin + clock.elapsed);
  globalThis.Date = class extends RealDate {
    static now = now;
    constructor(...given) {
      super(...(given.length > 0 ? given : [now()]));
    }
  };
  performance.now = () => clock.elapsed;
  globalThis.setTimeout = (fire, milliseconds) => clock.after(milliseconds, fire);
  globalThis.setInterval = (fire, milliseconds) => clock.after(milliseconds, fire, milliseconds);
  globalThis.clearTimeout = globalThis.clearInterval = (timer) => clock.timers.delete(timer);
  timers.setTimeout = clock.sleep;
  syncBuiltinESMExports();
}
