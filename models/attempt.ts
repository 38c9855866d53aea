import { parseJson } from "../input/json.ts";
import type { ModelSettings } from "../lab/settings/models.ts";
import { addressOf, endpointOf } from "./apis/table.ts";
import { type Diagnosis, diagnose, retryAfterOf, summaryOf, type Trouble } from "./blame.ts";
import { type Call, type CallFailure, type Price, type Spend, tokensOf } from "./call.ts";
import { type Exchange, exchange } from "./exchange.ts";
import { headersFor, masksFor } from "./keys.ts";
import { type PricedModel, priceOf } from "./price-list.ts";
import { agentFor } from "./proxy.ts";
import { type ModelRequest, outgoingBody } from "./request.ts";
import { splitThinking } from "./thinking.ts";
import { accountFor } from "./usage.ts";
import { type Workaround, workarounds } from "./workarounds.ts";

export type { ModelRequest };

/** A call, with what is needed to act on it. Nothing in it holds the key. */
export interface Attempt {
  call: Call;
  /** What to charge for it. */
  spend: Spend;
  /** The provider's answer or error, unless it came as a stream. */
  body?: string;
  /** The event with which the provider reported an error in a stream, in its wire form. */
  errorEvent?: string;
  streamed: boolean;
  /** The call failed, and asking again may help. */
  passing: boolean;
  /** The call was rejected, and only a control can tell whose fault that is. */
  doubtful: boolean;
  /** In seconds. */
  retryAfter?: number;
  silence: Exchange["silence"];
}

/** The workarounds that each model's server has needed in this run. */
const needed = new WeakMap<ModelSettings, Set<Workaround>>();
/** The prices that each model's spends have given in this run, by name. */
const givenPrices = new WeakMap<ModelSettings, Map<string, Price>>();

/**
 * Sends a request, with the model's name, parameters and key. If the server rejects a field that has a workaround,
 * which costs nothing, it is sent again at once. `others` give the prices of models that the provider runs beside it.
 */
export async function attempt(
  settings: ModelSettings,
  request: ModelRequest,
  others: readonly ModelSettings[] = [],
): Promise<Attempt> {
  const known = needed.get(settings) ?? new Set();
  needed.set(settings, known);
  const tried = new Set(known);
  for (;;) {
    const changed = workarounds.reduce((last, each) => (tried.has(each) && each.apply(last)) || last, request);
    const { priced, ...result } = await sendOnce(settings, changed, others);
    const { failure } = result.call;
    if (!failure) for (const each of tried) known.add(each);
    // Some servers report a field that they can't parse as an error of their own.
    const isRejected = [400, 422, 500].includes(failure?.status ?? 0) && !request.signal?.aborted;
    const next = workarounds.find(
      (each) => isRejected && !tried.has(each) && each.complaint.test(result.body ?? "") && each.apply(changed),
    );
    if (!next) return { ...result, spend: { ...result.spend, ...newPrices(settings, priced) } };
    tried.add(next);
  }
}

function newPrices(settings: ModelSettings, priced: readonly PricedModel[]): Pick<Spend, "prices"> {
  const given = givenPrices.get(settings) ?? new Map<string, Price>();
  givenPrices.set(settings, given);
  const prices = priced.flatMap((model) => {
    const price = priceOf(model);
    if (!price || given.get(model.name) === price) return [];
    given.set(model.name, price);
    return [[model.name, price]];
  });
  return prices.length > 0 ? { prices: Object.fromEntries(prices) } : {};
}

async function sendOnce(
  settings: ModelSettings,
  request: ModelRequest,
  others: readonly ModelSettings[],
): Promise<Attempt & { priced: PricedModel[] }> {
  const { role, model, endpoint, signal } = request;
  const { format } = endpointOf(model.api, endpoint);
  const { hide, clean } = masksFor(settings);
  const { body, imposed } = outgoingBody(request);
  const url = addressOf({ ...settings, name: model.name }, endpoint);
  for (const [name, value] of new URLSearchParams(request.query)) url.searchParams.set(name, value);
  const agent = await agentFor(url);
  const started = performance.now();
  let streamed = false;

  const result = await exchange({
    url,
    agent,
    headers: headersFor(settings, url, request.headers),
    body: JSON.stringify(body),
    format,
    signal,
    event(wire, data) {
      if (!request.stream || format.isUnasked?.(data, request.body)) return;
      streamed = true;
      request.stream(clean(wire));
    },
  });

  const { answer, abandoned, silence } = result;
  // An agent goes on with a paused turn, and a prompt can't.
  const isUnfinished = !result.trouble && request.prompt && answer.stop === "paused";
  const trouble = isUnfinished
    ? { status: 200, text: `The provider paused the turn (${answer.providerStop}), which a prompt can't continue.` }
    : result.trouble && withoutKey(result.trouble, hide);
  const diagnosis: Diagnosis | undefined = isUnfinished
    ? { kind: "provider", passing: false }
    : trouble && diagnose(trouble, endpoint, imposed);
  const failure: CallFailure | undefined =
    trouble && diagnosis
      ? {
          kind: diagnosis.kind,
          status: trouble.status,
          message: summaryOf(trouble),
          ...(diagnosis.refused && { refused: true }),
        }
      : abandoned
        ? { kind: "abandoned", message: "The caller stopped waiting." }
        : undefined;
  const toolCalls = answer.tools.map(({ name, input }) => ({
    name,
    input: parseJson(clean(input) || "{}") ?? clean(input),
  }));
  if (answer.stop === "end" && format.isCutOff?.(answer, body)) answer.stop = "truncated";
  const stop = answer.stop === "end" && toolCalls.length > 0 ? "tool-use" : (answer.stop ?? "other");
  const inline = splitThinking(answer.text);
  const thinking = clean([answer.thinking.trim(), inline.thinking].filter(Boolean).join("\n\n"));
  const { priced, ...account } = accountFor(
    result,
    { endpoint, request: body },
    { ...settings, name: model.name },
    others,
  );
  const call: Call = {
    role,
    alias: model.alias,
    endpoint,
    requestedModel: model.name,
    answeringModel: answer.model && clean(answer.model),
    request: body,
    text: clean(inline.answer),
    ...(thinking && { thinking }),
    toolCalls,
    ...account,
    seconds: Math.round(performance.now() - started) / 1000,
    ...(failure ? { failure } : { stop, providerStop: answer.providerStop && clean(answer.providerStop) }),
  };
  return {
    call,
    spend: { model: model.alias, dollars: call.dollars, tokens: tokensOf(call.usage) },
    priced,
    body: trouble?.text ?? (result.body && clean(result.body)),
    errorEvent: result.errorEvent && hide(result.errorEvent),
    streamed,
    passing: diagnosis?.passing ?? false,
    doubtful: diagnosis?.doubtful ?? false,
    retryAfter: trouble && retryAfterOf(trouble),
    silence,
  };
}

function withoutKey(trouble: Trouble, hide: (text: string) => string): Trouble {
  return { ...trouble, text: trouble.status === 401 ? "The provider did not accept the key." : hide(trouble.text) };
}
