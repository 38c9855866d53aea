import { parseJson } from "../input/json.ts";
import { headerVariables, type ModelSettings, withVariables } from "../lab/settings/models.ts";
import { maskText } from "../secrets/mask.ts";
import { addressOf, apis, endpointOf } from "./apis/table.ts";
import { type Diagnosis, diagnose, retryAfterOf, summaryOf, type Trouble } from "./blame.ts";
import type { Call, CallFailure } from "./call.ts";
import { type Exchange, exchange } from "./exchange.ts";
import { keyVariable } from "./frozen.ts";
import { agentFor } from "./proxy.ts";
import { type ModelRequest, outgoingBody } from "./request.ts";
import { splitThinking } from "./thinking.ts";
import { accountFor } from "./usage.ts";
import { type Workaround, workarounds } from "./workarounds.ts";

export type { ModelRequest };

/** A call, with what is needed to act on it. Nothing in it holds the key. */
export interface Attempt {
  call: Call;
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

/** Shorter keys are stand-ins for local servers, such as `ollama`, and may be words in an answer. */
const shortestRealKey = 16;

/** The workarounds that each model's server has needed in this run. */
const needed = new WeakMap<ModelSettings, Set<Workaround>>();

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
    const result = await sendOnce(settings, changed, others);
    const { failure } = result.call;
    if (!failure) for (const each of tried) known.add(each);
    // Some servers report a field that they can't parse as an error of their own.
    const isRejected = [400, 422, 500].includes(failure?.status ?? 0) && !request.signal?.aborted;
    const next = workarounds.find(
      (each) => isRejected && !tried.has(each) && each.complaint.test(result.body ?? "") && each.apply(changed),
    );
    if (!next) return result;
    tried.add(next);
  }
}

async function sendOnce(
  settings: ModelSettings,
  request: ModelRequest,
  others: readonly ModelSettings[],
): Promise<Attempt> {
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
  const stop = answer.stop === "end" && toolCalls.length > 0 ? "tool-use" : (answer.stop ?? "other");
  const inline = splitThinking(answer.text);
  const thinking = clean([answer.thinking.trim(), inline.thinking].filter(Boolean).join("\n\n"));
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
    ...accountFor(result, { endpoint, request: body }, { ...settings, name: model.name }, others),
    seconds: Math.round(performance.now() - started) / 1000,
    ...(failure ? { failure } : { stop, providerStop: answer.providerStop && clean(answer.providerStop) }),
  };
  return {
    call,
    body: trouble?.text ?? (result.body && clean(result.body)),
    errorEvent: result.errorEvent && hide(result.errorEvent),
    streamed,
    passing: diagnosis?.passing ?? false,
    doubtful: diagnosis?.doubtful ?? false,
    retryAfter: trouble && retryAfterOf(trouble),
    silence,
  };
}

/** The settings' headers replace the subject's, but for a list of beta features, which has both. */
function headersFor(settings: ModelSettings, url: URL, subjects: Record<string, string> = {}): Record<string, string> {
  const variable = keyVariable(settings);
  const headers = { ...apis[settings.api].headers(variable && process.env[variable]?.trim(), url), ...subjects };
  for (const [written, template] of Object.entries(settings.headers ?? {})) {
    const name = written.toLowerCase();
    const kept = name.endsWith("-beta") && headers[name] ? `${headers[name]},` : "";
    headers[name] = kept + withVariables(template);
  }
  return { ...headers, "content-type": "application/json" };
}

/** `hide` takes the key and the headers' variables out of an error. `clean` does so for an answer. */
function masksFor(settings: ModelSettings): Record<"hide" | "clean", (text: string) => string> {
  const names = [keyVariable(settings) ?? [], headerVariables(settings)].flat();
  const secrets = names.map((name) => [name, process.env[name]?.trim() ?? ""] as const).filter(([, value]) => value);
  const real = secrets.filter(([, value]) => value.length >= shortestRealKey);
  return {
    // A provider that refuses a key often quotes its two ends, which no mask would find.
    hide: (text) =>
      maskText(text, Object.fromEntries(secrets)).replace(/[\w-]{1,20}(\*{3,200}|\.{3}|…)[\w-]{4}\b/g, "[hidden]"),
    clean: (text) => (real.some(([, value]) => text.includes(value)) ? maskText(text, Object.fromEntries(real)) : text),
  };
}

function withoutKey(trouble: Trouble, hide: (text: string) => string): Trouble {
  return { ...trouble, text: trouble.status === 401 ? "The provider did not accept the key." : hide(trouble.text) };
}
