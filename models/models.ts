import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { ApparatusError } from "../common/errors.ts";
import type { ModelSettings } from "../lab/settings/models.ts";
import type { Settings } from "../lab/settings/settings.ts";
import { type Attempt, attempt, type ModelRequest } from "./attempt.ts";
import { type Budget, tokensOf } from "./call.ts";
import { controlFor } from "./control.ts";
import { settingsOf, unusable } from "./frozen.ts";

const defaultConcurrency = 8;
const maxAttempts = 4;
const firstPauseSeconds = 0.5;
const longestPauseSeconds = 60;

/** What came of a request, over all its attempts. */
interface Reply {
  /** None, if it never went out. */
  attempts: Attempt[];
  /** Why the budget let it go no further. */
  budget?: string;
  /** Milliseconds spent on the lab's queue, failed attempts, controls and the pauses between them. */
  waited: number;
}

/** A budget that may be kept elsewhere, and take a while to answer. */
export interface AsyncBudget extends Pick<Budget, "charge"> {
  refusal(signal?: AbortSignal): string | undefined | Promise<string | undefined>;
}

/** The one way to a provider, for prompts, judges and the gateway alike. */
export class Models {
  readonly settings: Settings;
  readonly #budget: AsyncBudget;
  readonly #queues = new Map<string, LimitFunction>();

  constructor(settings: Settings, budget: AsyncBudget) {
    this.settings = settings;
    this.#budget = budget;
  }

  /**
   * A doubtful rejection stands only if the provider answers a control and then rejects the request again. The control
   * is charged to the budget, and is none of the caller's attempts. Throws if the model is `unusable`.
   */
  async send(request: ModelRequest): Promise<Reply> {
    const started = performance.now();
    const first = await this.#retried(request);
    const rejected = first.attempts.at(-1);
    if (!rejected?.doubtful) return first;
    const earlier = first.attempts.slice(0, -1);

    const control = await this.#retried(controlFor(request));
    const waited = performance.now() - started;
    const probe = control.attempts.at(-1)?.call;
    if (!probe || probe.failure) {
      const attempts = [...earlier, excused(rejected, "A minimal request got no answer either.")];
      return { attempts, waited, budget: control.budget };
    }
    // An outage may have ended just before the control.
    const again = await this.#retried(request);
    const stands = again.attempts.at(-1)?.call.failure?.kind === "rejected";
    const attempts = [...earlier, ...(stands ? [] : [excused(rejected, "It was not seen again.")]), ...again.attempts];
    return { ...again, attempts, waited: waited + again.waited };
  }

  /** Waits for a slot, asks the budget, sends, charges and retries. */
  async #retried(request: ModelRequest): Promise<Reply> {
    const { model, signal } = request;
    const problem = unusable(this.settings, model, { underBudget: false });
    const settings = settingsOf(this.settings, model.alias);
    if (problem || !settings) throw new ApparatusError(problem ?? { code: "unknown-model", message: model.alias });

    const started = performance.now();
    const attempts: Attempt[] = [];
    for (;;) {
      const release = await this.#slot(model.alias, settings, signal);
      let waited: number;
      let last: Attempt;
      try {
        const budget = signal?.aborted ? undefined : await this.#budget.refusal(signal);
        waited = performance.now() - started;
        if (signal?.aborted) return { attempts, waited };
        if (budget !== undefined) return { attempts, waited, budget };
        last = await attempt(settings, request);
        attempts.push(last);
        // Before the slot is freed, so that the next call in the queue sees this one's cost.
        this.#budget.charge({ model: model.alias, dollars: last.call.dollars, tokens: tokensOf(last.call.usage) });
      } finally {
        release?.();
      }
      if (last.call.failure?.kind !== "provider") return { attempts, waited };
      const pause = last.retryAfter ?? firstPauseSeconds * 2 ** (attempts.length - 1) * (1 - Math.random() / 4);
      if (!last.passing || last.streamed || attempts.length === maxAttempts || pause > longestPauseSeconds) {
        return { attempts, waited: performance.now() - started };
      }
      await sleep(pause * 1000, undefined, { signal }).catch(() => undefined);
    }
  }

  /** Gives what frees the slot, or nothing as soon as the signal aborts. */
  #slot(alias: string, settings: ModelSettings, signal?: AbortSignal): Promise<(() => void) | undefined> {
    const queue = this.#queues.get(alias) ?? pLimit(settings.concurrency ?? defaultConcurrency);
    this.#queues.set(alias, queue);
    return new Promise((resolve) => {
      const leave = (): void => resolve(undefined);
      if (signal?.aborted) return leave();
      signal?.addEventListener("abort", leave);
      void queue(async () => {
        signal?.removeEventListener("abort", leave);
        if (!signal?.aborted) await new Promise<void>((release) => resolve(release));
      });
    });
  }
}

/** The same attempt, with its rejection laid to the provider. */
function excused({ call, ...rest }: Attempt, why: string): Attempt {
  const message = `${call.failure?.message} (${why})`;
  return { ...rest, doubtful: false, call: { ...call, failure: { ...call.failure, kind: "provider", message } } };
}
