import { isObject, type Json, objectOf, objectsOf, parseJson, stringOf } from "../input/json.ts";
import type { ModelSettings } from "../lab/settings/models.ts";
import { cut } from "../secrets/leaks/cut.ts";
import { maskText } from "../secrets/mask.ts";
import { addressOf, apis, endpointOf } from "./apis/table.ts";
import { diagnose, retryAfter, type Trouble } from "./blame.ts";
import type { Call, CallFailure, Endpoint } from "./call.ts";
import { type Exchange, exchange } from "./exchange.ts";
import { type FrozenModel, keyVariable } from "./frozen.ts";
import { dollarsOf } from "./price.ts";
import { usageOf } from "./usage.ts";

export interface ModelRequest {
  role: string;
  model: FrozenModel;
  endpoint: Endpoint;
  body: Json;
  /** Fields of the body that the lab chose, beside the model's parameters. */
  imposed?: readonly string[];
  headers?: Record<string, string>;
  /** With its `?`. */
  query?: string;
  signal?: AbortSignal;
  /** Takes each event of a streamed answer, in its wire form. After the first, the request is not retried. */
  stream?(event: string): void;
}

/** A call, with what is needed to act on it. Nothing in it holds the key. */
export interface Attempt {
  call: Call;
  /** The provider's answer or error, unless it came as a stream. */
  body?: string;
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

/** Sends a request once, with the model's name, parameters and key. */
export async function attempt(settings: ModelSettings, request: ModelRequest): Promise<Attempt> {
  const { role, model, endpoint, signal } = request;
  const variable = keyVariable(settings);
  const key = variable && process.env[variable]?.trim();
  const hide = (text: string): string => (variable && key ? maskText(text, { [variable]: key }) : text);
  const clean = (text: string): string =>
    key && key.length >= shortestRealKey && text.includes(key) ? hide(text) : text;
  const { body, imposed } = bodyOf(request);
  const wantsUsage = objectOf(request.body.stream_options).include_usage === true;
  const started = performance.now();
  let streamed = false;

  const result = await exchange({
    url: addressOf(settings, endpoint) + (request.query ?? ""),
    headers: { ...apis[model.api].headers(key), ...request.headers, "content-type": "application/json" },
    body: JSON.stringify(body),
    format: endpointOf(model.api, endpoint).format,
    signal,
    event({ event, data }, parsed) {
      // A client that did not ask for usage expects a choice in every chunk.
      const isUsage = endpoint === "chat" && isObject(parsed.usage) && objectsOf(parsed.choices).length === 0;
      if (!request.stream || (isUsage && !wantsUsage)) return;
      streamed = true;
      request.stream(clean(`${event ? `event: ${event}\n` : ""}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`));
    },
  });

  const { answer, abandoned, silence } = result;
  const trouble = result.trouble && withoutKey(result.trouble, hide);
  const diagnosis = trouble && diagnose(trouble, endpoint, imposed);
  const failure: CallFailure | undefined = diagnosis
    ? { kind: diagnosis.kind, status: trouble.status, message: summaryOf(trouble) }
    : abandoned
      ? { kind: "abandoned", message: "The caller stopped waiting." }
      : undefined;
  const toolCalls = [...answer.tools.values()].map(({ name, input }) => ({
    name,
    input: parseJson(clean(input) || "{}") ?? clean(input),
  }));
  const stop = answer.stop === "end" && toolCalls.length > 0 ? "tool-use" : (answer.stop ?? "other");
  const usage = usageOf(result, endpoint, body);
  const call: Call = {
    role,
    alias: model.alias,
    endpoint,
    requestedModel: model.name,
    answeringModel: answer.model && clean(answer.model),
    request: body,
    text: clean(answer.text),
    toolCalls,
    usage,
    dollars: dollarsOf(settings, usage),
    seconds: Math.round(performance.now() - started) / 1000,
    ...(failure ? { failure } : { stop, providerStop: answer.providerStop }),
  };
  return {
    call,
    body: trouble?.text ?? (result.body && clean(result.body)),
    streamed,
    passing: diagnosis?.passing ?? false,
    doubtful: diagnosis?.doubtful ?? false,
    retryAfter: trouble?.headers && retryAfter(trouble.headers),
    silence,
  };
}

/** The model's parameters replace the caller's: they are part of what was registered. */
function bodyOf({ model, endpoint, body: asked, imposed = [] }: ModelRequest): { body: Json; imposed: string[] } {
  const fields = endpointOf(model.api, endpoint).fields(model.parameters, asked);
  const body: Json = { ...asked, ...fields, model: model.name };
  for (const name in fields) if (fields[name] === null) delete body[name];
  return { body, imposed: [...imposed, ...Object.keys(fields)] };
}

function withoutKey(trouble: Trouble, hide: (text: string) => string): Trouble {
  // A provider that refuses a key often quotes its two ends, which no mask would find.
  if (trouble.status === 401) return { ...trouble, text: "The provider did not accept the key." };
  return { ...trouble, text: hide(trouble.text).replace(/[\w-]{1,20}(\*{3,200}|\.{3}|…)[\w-]{4}\b/g, "[hidden]") };
}

function summaryOf({ status, text }: Trouble): string {
  const body = objectOf(parseJson(text));
  const error = body.error ?? objectOf(body.response).error ?? body;
  const said = cut((stringOf(error) || stringOf(objectOf(error).message) || text).replace(/\s+/g, " ").trim(), 500);
  if (status === undefined) return said;
  return `${status === 200 ? "No whole answer came" : `HTTP ${status}`}: ${said || "the body was empty."}`;
}
