import type { Spend } from "../../../models/call.ts";
import type { AsyncBudget } from "../../../models/models.ts";
import type { Owed, ToRunner } from "../messages.ts";
import type { Peer } from "../transport/peer.ts";

/** A subject that is kept waiting longer might give up, and that would be no crash of its own. */
const patienceMilliseconds = 10_000;

let calls = 0;

/** A worker's side of the budgets. It asks the runner before every model call, and tells it the cost after. */
export class RemoteBudget implements AsyncBudget {
  readonly #runner: Peer;
  readonly #owed: Set<Owed>;
  readonly #cutOff: () => void;
  #left: number | undefined;

  /** `owed` outlives the runner: the study's next one is told. `cutOff` must stop the trials in flight. */
  constructor(runner: Peer, owed: Set<Owed>, cutOff: () => void) {
    this.#runner = runner;
    this.#owed = owed;
    this.#cutOff = cutOff;
  }

  async refusal(signal?: AbortSignal): Promise<string | undefined> {
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), patienceMilliseconds);
    try {
      return await this.#tell(AbortSignal.any([patience.signal, ...(signal ? [signal] : [])]));
    } catch {
      if (signal?.aborted) return undefined;
      this.#cutOff();
      return "The runner can't be reached.";
    } finally {
      clearTimeout(timer);
    }
  }

  /** This worker's part, as the runner last gave it. */
  left(): number | undefined {
    return this.#left;
  }

  charge(spend: Spend): void {
    this.#owed.add({ ...spend, serial: ++calls });
    this.settle().catch(() => undefined);
  }

  /** Resolves once the runner has recorded all that was spent. */
  async settle(signal?: AbortSignal): Promise<void> {
    if (this.#owed.size > 0) await this.#tell(signal);
  }

  /** Each request repeats all that is not yet recorded, so none can overtake a charge. */
  async #tell(signal?: AbortSignal): Promise<string | undefined> {
    const request: ToRunner = { kind: "spend", spends: [...this.#owed] };
    const { refusal, left } = (await this.#runner.ask(request, signal)) as { refusal?: string; left?: number };
    this.#left = left;
    for (const spend of request.spends) this.#owed.delete(spend);
    return refusal;
  }
}
