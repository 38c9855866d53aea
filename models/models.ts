import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { ApparatusError } from "../workspace/errors.ts";
import type { ModelSettings, Settings } from "../workspace/settings.ts";
import { type Attempt, attempt, type ModelRequest } from "./attempt.ts";
import { type Budget, tokensOf } from "./call.ts";
import { settingsOf, unusable } from "./frozen.ts";

const defaultConcurrency = 8;
const mostAttempts = 4;
const firstPauseSeconds = 0.5;
const longestPauseSeconds = 60;

/** What came of a request, over all its attempts. */
export interface Reply {
  /** None, if it never went out. */
  attempts: Attempt[];
  /** Why the budget let it go no further. */
  budget?: string;
  /** Milliseconds spent on the lab's queue, failed attempts and the pauses after them. */
  waited: number;
}

/** The one way to a provider, for prompts, judges and the gateway alike. */
export class Models {
  readonly settings: Settings;
  readonly #budget: Budget;
  readonly #queues = new Map<string, LimitFunction>();

  constructor(settings: Settings, budget: Budget) {
    this.settings = settings;
    this.#budget = budget;
  }

  /** Waits for a slot, asks the budget, sends, charges and retries. Throws if the model is `unusable`. */
  async send(request: ModelRequest): Promise<Reply> {
    const { model, signal } = request;
    const problem = unusable(this.settings, model, { underBudget: false });
    const settings = settingsOf(this.settings, model.alias);
    if (problem || !settings) throw new ApparatusError(problem ?? { code: "unknown-model", message: model.alias });

    const started = performance.now();
    const attempts: Attempt[] = [];
    for (;;) {
      const release = await this.#slot(model.alias, settings, signal);
      const waited = performance.now() - started;
      let last: Attempt;
      try {
        if (signal?.aborted) return { attempts, waited };
        const budget = this.#budget.refusal();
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
      if (!last.passing || last.streamed || attempts.length === mostAttempts || pause > longestPauseSeconds) {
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
