import type { Server } from "node:http";
import type { Duplex } from "node:stream";
import { ApparatusError } from "../../common/errors.ts";
import type { Attempt, ModelRequest } from "../../models/attempt.ts";
import { type Call, tokensOf } from "../../models/call.ts";
import { type FrozenModel, unusable } from "../../models/frozen.ts";
import type { Models } from "../../models/models.ts";
import { shareParts } from "../../models/packed.ts";
import { addDollars } from "../../models/price.ts";
import { type Prompt, requestFor } from "../../models/prompt.ts";
import { type TimedCall, TrialClock } from "../clock.ts";
import type { Fault } from "../fault.ts";
import type { Stop } from "../stops.ts";
import { blame, type CallOutcome, isSpoiled, questionOf, queueFault, refusalFault } from "./blame.ts";
import { newKey } from "./entrance.ts";
import { firstUnnamed, type GatewayRole, nameRoles, variablesFor } from "./roles.ts";
import { gatewayServer } from "./server.ts";

interface SessionOptions {
  /** A single model has the role `default`. */
  roles: Readonly<Record<string, FrozenModel>>;
  limits: { seconds?: number; tokens?: number; calls?: number; dollars?: number };
  seed: number;
  /** What the subject must send as its API key. Default: a new one. */
  key?: string;
  /** Is told when the subject starts to wait for a model, and when it no longer does. */
  setWaiting?(isWaiting: boolean): void;
}

/** The clock stands still for a failing provider, so a subject that retries without end must be stopped by count. */
const maxSpoiledInARow = 12;

type ModelLimit = "token-limit" | "call-limit" | "dollar-limit" | "out-of-time";

/** The lab's own evidence of what a trial asked of its models. */
export interface SessionRecord {
  /** In the order that they ended. */
  calls: Call[];
  limit?: ModelLimit;
  /** It outranks `limit`, and whatever the subject did. */
  fault?: Fault;
  /** The first model that the subject asked for and the protocol does not name. */
  unnamed?: string;
  /** Why the study's or the month's budget stopped the trial. There is then no `limit` or `fault`. */
  budget?: string;
  /** Time lost to the lab's queue and to provider failures, which is not the subject's. */
  waitedSeconds: number;
}

/** Throws an `ApparatusError` if one of the models is `unusable`. */
export function openSession(models: Models, options: SessionOptions): GatewaySession {
  for (const model of Object.values(options.roles)) {
    const problem = unusable(models.settings, model, { underBudget: options.limits.dollars !== undefined });
    if (problem) throw new ApparatusError(problem);
  }
  return new GatewaySession(models, options);
}

/** One trial's use of models. */
export class GatewaySession {
  readonly #models: Models;
  readonly #options: SessionOptions;
  readonly #roles: GatewayRole[];
  readonly #key: string;
  readonly #clock = new TrialClock();
  readonly #stop = new AbortController();
  readonly #connections = new Set<Duplex>();
  readonly #flying = new Map<AbortController, Promise<unknown>>();
  readonly #outcomes: CallOutcome[] = [];
  /** The calls that the provider spoiled and the subject may ask again, by their question. */
  readonly #spoiled = new Map<string, TimedCall>();
  #spoiledInARow = 0;
  readonly #used = { calls: 0, tokens: 0, dollars: 0 };
  readonly #record: Omit<SessionRecord, "waitedSeconds"> = { calls: [] };
  #server: Server | undefined;
  #closed: Promise<SessionRecord> | undefined;
  #error: unknown;
  #refusal: string | undefined;

  constructor(models: Models, options: SessionOptions) {
    this.#models = models;
    this.#options = options;
    this.#key = options.key ?? newKey();
    this.#roles = nameRoles(options.roles);
  }

  /** Aborts when the trial must stop: at a limit, a spent budget, an unnamed model or a lasting provider failure. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** How long the lab has made the subject wait so far. */
  get waitedSeconds(): number {
    return this.#clock.waitedSeconds + this.#clock.doubtfulSeconds;
  }

  /** The subject's variables, given the gateway's address as the subject sees it. */
  env(url: string): Record<string, string> {
    return variablesFor(this.#roles, url, this.#key);
  }

  readonly accept = (connection: Duplex): void => {
    if (this.#closed) {
      connection.destroy();
      return;
    }
    this.#server ??= gatewayServer({
      key: this.#key,
      roles: this.#roles,
      send: (request, leaving) => this.#send(request, leaving),
      unnamed: (model) => this.#unnamed(model),
      refused: (refusal) => {
        this.#refusal = refusal;
      },
      broke: (error) => {
        this.#error ??= error;
        this.#halt("The lab failed.");
      },
    });
    this.#connections.add(connection);
    connection.once("close", () => this.#connections.delete(connection));
    this.#server.emit("connection", connection);
  };

  /** A prompt's answer, even a truncated one. Undefined if there was none: `close` says why. */
  async ask(prompt: Omit<Prompt, "seed">, signal?: AbortSignal): Promise<string | undefined> {
    const [first] = this.#roles;
    if (!first) throw new Error("A prompt needs a model.");
    const request = requestFor(first.model, { ...prompt, seed: this.#options.seed });
    const leaving = new AbortController();
    const leave = (): void => leaving.abort();
    if (signal?.aborted) leave();
    signal?.addEventListener("abort", leave);
    const result = await this.#send({ ...request, role: first.role }, leaving).finally(() =>
      signal?.removeEventListener("abort", leave),
    );
    if (typeof result === "string" || result.call.failure) return undefined;
    // Where a case offers tools, a call of one is an answer, which judges and readers must see.
    const calls = prompt.tools?.length ? result.call.toolCalls : [];
    const called = calls.map(({ name, input }) => `[calls ${name} with ${JSON.stringify(input)}]`);
    return [result.call.text, ...called].filter(Boolean).join("\n");
  }

  /** Ends the calls in flight. It can be called twice. It rejects only if the lab itself failed, as a ledger can. */
  close(stop: Stop = "completed"): Promise<SessionRecord> {
    this.#closed ??= this.#finish(stop);
    return this.#closed;
  }

  async #finish(stop: Stop): Promise<SessionRecord> {
    for (const leaving of this.#flying.keys()) leaving.abort();
    for (const connection of this.#connections) connection.destroy();
    await Promise.allSettled(this.#flying.values());
    if (this.#error) throw this.#error;
    const { seconds, waitedSeconds } = this.#clock;
    // The lab stops a subject at a limit, which is no crash.
    const end = this.#record.limit ?? stop;
    const fault =
      blame(this.#outcomes, seconds, end) ??
      refusalFault(this.#refusal, this.#record.calls, end) ??
      queueFault(seconds - this.#limitSeconds, this.#clock.doubtfulSeconds, end);
    const { limit, ...record } = this.#record;
    if (record.budget !== undefined) return { ...record, waitedSeconds };
    return { ...record, ...(limit && { limit }), ...(fault && { fault }), waitedSeconds };
  }

  async #send(request: ModelRequest, leaving: AbortController): Promise<Attempt | string> {
    if (this.#closed) return "The trial is over.";
    const counts = request.endpoint !== "count-tokens";
    if (counts && this.#used.calls >= (this.#options.limits.calls ?? Number.POSITIVE_INFINITY)) {
      this.#reach("call-limit");
    }
    if (this.signal.aborted) return String(this.signal.reason);
    if (counts) this.#used.calls++;
    const call = this.#call({ ...request, signal: leaving.signal }, counts);
    this.#flying.set(leaving, call);
    this.#options.setWaiting?.(true);
    return await call.finally(() => {
      this.#flying.delete(leaving);
      this.#options.setWaiting?.(this.#flying.size > 0);
    });
  }

  async #call(request: ModelRequest, counts: boolean): Promise<Attempt | string> {
    const { role, model, endpoint, body } = request;
    const asked = { role, alias: model.alias, endpoint, request: body };
    const from = performance.now();
    const timed = this.#clock.call(this.#takeSpoiled(asked));
    let wasHidden = false;
    let lastSlot: TimedCall["slot"];
    const { attempts, served, budget } = await this.#models.send(request, (slot) => {
      timed.slot = slot;
      lastSlot = slot ?? lastSlot;
      if (slot) wasHidden = slot.servedAt === undefined;
    });
    timed.end(served);
    const to = performance.now();
    if (wasHidden) this.#clock.doubt(served, to - (lastSlot?.servedAt ?? to));
    const last = attempts.at(-1);
    const failure = last?.call.failure;
    const outcome: CallOutcome = {
      from,
      to,
      waited: to - from - served,
      asked: last?.call ?? asked,
      last: last && { call: last.call, silence: last.silence },
      stopped: this.signal.aborted,
      wasLeft: request.signal?.aborted === true,
    };
    this.#outcomes.push(outcome);
    const spoiled = isSpoiled(outcome, this.#outcomes, this.#clock.seconds);
    if (spoiled) this.#spoiled.set(questionOf(asked), timed);
    this.#spoiledInARow = spoiled ? this.#spoiledInARow + 1 : 0;
    for (const { call } of attempts) {
      call.request = shareParts(call.request, this.#record.calls.at(-1)?.request ?? {});
      this.#record.calls.push(call);
      const other = firstUnnamed(this.#roles, call.otherModels);
      if (other !== undefined) this.#unnamed(other);
    }

    if (budget !== undefined) {
      if (!this.signal.aborted) this.#record.budget = budget;
      this.#halt(budget);
      return budget;
    }
    // What the provider spoiled is charged to the budget, but not to the subject.
    if (last && failure?.kind !== "provider") this.#use(last.call);
    else if (counts) this.#used.calls--;
    if (failure?.kind === "provider" && !last?.passing) this.#halt(failure.message);
    if (this.#spoiledInARow === maxSpoiledInARow) this.#halt("The provider keeps failing.");
    // The clock had stood still in case the server was queueing this call. If it was not, the time counts after all.
    if (wasHidden && !failure && this.#clock.seconds - this.#clock.doubtfulSeconds > this.#limitSeconds) {
      this.#reach("out-of-time");
    }
    return last ?? String(this.signal.reason ?? "The trial is over.");
  }

  get #limitSeconds(): number {
    return this.#options.limits.seconds ?? Number.POSITIVE_INFINITY;
  }

  #takeSpoiled(asked: CallOutcome["asked"]): TimedCall | undefined {
    if (this.#spoiled.size === 0) return undefined;
    const question = questionOf(asked);
    const earlier = this.#spoiled.get(question);
    this.#spoiled.delete(question);
    return earlier;
  }

  #use({ usage, dollars }: Call): void {
    const { limits } = this.#options;
    this.#used.tokens += tokensOf(usage);
    this.#used.dollars = addDollars(this.#used.dollars, dollars);
    if (limits.tokens !== undefined && this.#used.tokens > limits.tokens) this.#reach("token-limit");
    if (limits.dollars !== undefined && this.#used.dollars > limits.dollars) this.#reach("dollar-limit");
  }

  #unnamed(model: string): void {
    this.#record.unnamed ??= model;
    // The trial can no longer count, and each tick would pay for the rest of it again.
    this.#halt("The trial asked for a model that the protocol does not name.");
  }

  #reach(limit: ModelLimit): void {
    if (!this.signal.aborted) this.#record.limit = limit;
    this.#halt(`The trial met its ${limit === "out-of-time" ? "time limit" : limit.replace("-", " ")}.`);
  }

  #halt(reason: string): void {
    this.#stop.abort(reason);
    for (const leaving of this.#flying.keys()) leaving.abort();
  }
}
