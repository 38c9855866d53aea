import { setTimeout as sleep } from "node:timers/promises";
import { ApparatusError } from "../common/errors.ts";
import type { ModelSettings } from "../lab/settings/models.ts";
import type { Settings } from "../lab/settings/settings.ts";
import { type Attempt, attempt, type ModelRequest } from "./attempt.ts";
import { type Budget, tokensOf } from "./call.ts";
import { controlFor } from "./control.ts";
import { type FrozenModel, settingsOf, unusable } from "./frozen.ts";
import { Allowance } from "./limiter/allowance.ts";
import { Limiter, type Result, type Slot } from "./limiter/limiter.ts";

const maxAttempts = 4;
/** A request that is refused this often, while others are answered in between, will never fit the provider's limit. */
const maxRefusals = 12;
const firstPauseSeconds = 0.5;
const longestPauseSeconds = 60;

/** What came of a request, over all its attempts. */
interface Reply {
  /** None, if it never went out. */
  attempts: Attempt[];
  /** Why the budget let it go no further. */
  budget?: string;
  /** The milliseconds that the provider worked on the last attempt, unless it failed. All the rest was waiting. */
  served: number;
}

/** A budget that may be kept elsewhere, and take a while to answer. */
export interface AsyncBudget extends Pick<Budget, "charge"> {
  refusal(signal?: AbortSignal): string | undefined | Promise<string | undefined>;
  /** The dollars that this process may still spend, if there is a limit. */
  left?(): number | undefined;
}

/** Takes a request's slot as it goes out, and nothing when it is back. */
type Sending = (slot: Slot | undefined) => void;

/** One model at one address, whatever its aliases. */
interface Lane {
  limiter: Limiter;
  allowance: Allowance;
}

/** The one way to a provider, for prompts, judges and the gateway alike. */
export class Models {
  readonly settings: Settings;
  readonly #budget: AsyncBudget;
  readonly #lanes = new Map<string, Lane>();

  constructor(settings: Settings, budget: AsyncBudget) {
    this.settings = settings;
    this.#budget = budget;
  }

  /** How many trials the models that have been used could keep busy now. */
  get capacity(): number {
    return [...this.#lanes.values()].reduce((sum, { limiter }) => sum + limiter.capacity, 0);
  }

  /** The calls and trials that are being held back. */
  get waiting(): number {
    return [...this.#lanes.values()].reduce((sum, { limiter }) => sum + limiter.waiting, 0);
  }

  /**
   * Waits until a trial's calls to these models can be served, or the signal aborts. Gives what takes its cost at its
   * end. Work that is no trial gives no cost.
   */
  async admit(models: readonly FrozenModel[], signal: AbortSignal): Promise<(dollars?: number) => void> {
    const used = new Set(models.map((model) => this.#lane(model)));
    // All trials take their seats in one order, so that no two wait for each other.
    const lanes = [...this.#lanes.values()].filter((lane) => used.has(lane));
    const seats: ((() => void) | undefined)[] = [];
    for (const { limiter } of lanes) seats.push(await limiter.seat(signal));
    return (dollars) => {
      if (dollars !== undefined) for (const { allowance } of lanes) allowance.tried(dollars);
      try {
        this.#shareBudget();
      } finally {
        for (const leave of seats) leave?.();
      }
    };
  }

  /**
   * A doubtful rejection stands only if the provider answers a control and then rejects the request again. The control
   * is charged to the budget, and is none of the caller's attempts. Throws if the model is `unusable`.
   */
  async send(request: ModelRequest, sending?: Sending): Promise<Reply> {
    const first = await this.#retried(request, sending);
    const rejected = first.attempts.at(-1);
    if (!rejected?.doubtful) return first;
    const earlier = first.attempts.slice(0, -1);

    const control = await this.#retried(controlFor(request));
    const probe = control.attempts.at(-1)?.call;
    if (!probe || probe.failure) {
      const attempts = [...earlier, excused(rejected, "A minimal request got no answer either.")];
      return { attempts, served: 0, budget: control.budget };
    }
    // An outage may have ended just before the control.
    const again = await this.#retried(request, sending);
    const stands = again.attempts.at(-1)?.call.failure?.kind === "rejected";
    const attempts = [...earlier, ...(stands ? [] : [excused(rejected, "It was not seen again.")]), ...again.attempts];
    return { ...again, attempts };
  }

  /** Waits for a slot, asks the budget, sends, charges and retries. */
  async #retried(request: ModelRequest, sending?: Sending): Promise<Reply> {
    const { model, signal } = request;
    const settings = this.#settingsOf(model);
    const { limiter, allowance } = this.#lane(model);
    const attempts: Attempt[] = [];
    let failures = 0;
    let refusals = 0;
    for (let failedAt = Number.POSITIVE_INFINITY; ; ) {
      const slot = await limiter.slot(signal, attempts.length > 0);
      if (!slot) return { attempts, served: 0 };
      let last: Attempt | undefined;
      let served: number;
      try {
        const budget = await this.#budget.refusal(signal);
        if (signal?.aborted) return { attempts, served: 0 };
        if (budget !== undefined) return { attempts, served: 0, budget };
        slot.start();
        sending?.(slot);
        last = await attempt(settings, request, Object.values(this.settings.models));
        attempts.push(last);
        // Before the slot is freed, so that the next call in the queue sees this one's cost.
        this.#budget.charge(last.spend);
        allowance.called(last.call.dollars ?? 0);
        this.#shareBudget();
      } finally {
        sending?.(undefined);
        served = slot.release(resultOf(last));
      }
      if (last.call.failure?.kind !== "provider") return { attempts, served };

      // A rate limit is waited out. The limiter holds back every call for it, so this one's own pause stays short.
      const isLimited = last.call.failure.status === 429;
      if (!isLimited) failures++;
      else if (limiter.hasAnsweredSince(failedAt)) refusals++;
      failedAt = performance.now();
      const pause =
        last.retryAfter ?? firstPauseSeconds * 2 ** (isLimited ? 0 : failures - 1) * (1 - Math.random() / 4);
      if (isLimited && (limiter.isHopeless || refusals === maxRefusals)) last.passing = false;
      if (!last.passing || last.streamed || failures === maxAttempts || pause > longestPauseSeconds) {
        return { attempts, served: 0 };
      }
      await sleep(pause * 1000, undefined, { signal }).catch(() => undefined);
    }
  }

  #settingsOf(model: FrozenModel): ModelSettings {
    const problem = unusable(this.settings, model, { underBudget: false });
    const settings = settingsOf(this.settings, model.alias);
    if (problem || !settings) throw new ApparatusError(problem ?? { code: "unknown-model", message: model.alias });
    return settings;
  }

  #lane(model: FrozenModel): Lane {
    const keyOf = ({ api, url, name }: ModelSettings): string => `${url?.replace(/(\/v1)?\/*$/, "") ?? api} ${name}`;
    const key = keyOf(this.#settingsOf(model));
    const known = this.#lanes.get(key);
    if (known) return known;
    const aliases = Object.values(this.settings.models).filter((settings) => keyOf(settings) === key);
    const caps = aliases.flatMap(({ concurrency }) => concurrency ?? []);
    const lane = { limiter: new Limiter(caps.length > 0 ? Math.min(...caps) : undefined), allowance: new Allowance() };
    this.#lanes.set(key, lane);
    return lane;
  }

  #shareBudget(): void {
    const left = this.#budget.left?.();
    const each = left === undefined ? undefined : left / this.#lanes.size;
    for (const { limiter, allowance } of this.#lanes.values()) limiter.afford(allowance.within(each));
  }
}

function resultOf(last: Attempt | undefined): Result {
  if (!last) return { kind: "other" };
  const { failure, usage, endpoint, text, toolCalls } = last.call;
  if (!failure && endpoint !== "count-tokens") {
    // A model reads far faster than it writes, and each call has a cost of its own.
    return { kind: "answered", work: 20 + usage.output + (tokensOf(usage) - usage.output) / 50 };
  }
  if (last.passing && [429, 503, 529].includes(failure?.status ?? 0)) {
    return { kind: "refused", retryAfter: (last.retryAfter ?? 0) > longestPauseSeconds ? 0 : last.retryAfter };
  }
  return { kind: failure?.kind === "abandoned" && text === "" && toolCalls.length === 0 ? "silent" : "other" };
}

/** The same attempt, with its rejection blamed on the provider. */
function excused({ call, ...rest }: Attempt, why: string): Attempt {
  const message = `${call.failure?.message} (${why})`;
  return { ...rest, doubtful: false, call: { ...call, failure: { ...call.failure, kind: "provider", message } } };
}
