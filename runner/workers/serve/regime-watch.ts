import { brokenIn, moves, type Regime } from "../../../trials/regime/regime.ts";

const staleMilliseconds = 3000;

/** Reads a worker's regime before, during and after its tasks. Those that run at once share the readings. */
export class RegimeWatch {
  readonly #read: () => Promise<Regime>;
  readonly #alarms = new Set<(moved: string[]) => void>();
  #last: { regime: Regime; at: number; took: number } | undefined;
  #reading: Promise<unknown> = Promise.resolve();
  #next: Promise<Regime> | undefined;

  constructor(read: () => Promise<Regime>) {
    this.#read = read;
  }

  /** Does the work, and tells `alarm` of every move from just before its start to just after its end. */
  async over(work: () => Promise<void>, alarm: (moved: string[]) => void): Promise<Regime> {
    const before = this.#last && this.#age() < staleMilliseconds ? this.#last.regime : await this.anew();
    const broken = brokenIn(before);
    if (broken.length > 0) {
      alarm(broken);
      return before;
    }
    this.#alarms.add(alarm);
    const guard = setInterval(() => {
      // As in a runner, checking takes at most a tenth of the time. One that fails will fail at the end, too.
      if (this.#age() >= Math.max(staleMilliseconds, 10 * (this.#last?.took ?? 0))) this.anew().catch(() => undefined);
    }, staleMilliseconds / 3);
    try {
      await work();
      return await this.anew();
    } finally {
      clearInterval(guard);
      this.#alarms.delete(alarm);
    }
  }

  #age(): number {
    return performance.now() - (this.#last?.at ?? 0);
  }

  /** A reading that begins after this call. */
  anew(): Promise<Regime> {
    this.#next ??= this.#reading.then(async () => {
      this.#next = undefined;
      const start = performance.now();
      const regime = await this.#read();
      const moved = movesOf(this.#last?.regime ?? regime, regime);
      this.#last = { regime, at: performance.now(), took: performance.now() - start };
      if (moved.length > 0) for (const alarm of this.#alarms) alarm(moved);
      return regime;
    });
    this.#reading = this.#next.catch(() => undefined);
    return this.#next;
  }
}

function movesOf(before: Regime, now: Regime): string[] {
  return moves(before, before, now).map(({ text }) => text);
}
