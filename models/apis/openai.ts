import { countOf, isObject, type Json, objectOf, objectsOf, stringOf } from "../../input/json.ts";
import type { StopReason } from "../call.ts";
import { messagesOf, type Prompt } from "../chat.ts";
import { type ApiAnswer, setStop, type WireFormat } from "./answer.ts";
import { controlTokens, flatFields, type ModelApi } from "./api.ts";

const stops = new Map<string, StopReason>([
  ["stop", "end"],
  ["completed", "end"],
  ["tool_calls", "tool-use"],
  ["function_call", "tool-use"],
  ["length", "truncated"],
  ["model_length", "truncated"],
  ["max_output_tokens", "truncated"],
  ["content_filter", "refusal"],
]);

/** Here the input count includes the cached tokens. */
function readUsage(counts: Json, answer: ApiAnswer): void {
  const input = countOf(counts.prompt_tokens ?? counts.input_tokens);
  if (input === undefined) return;
  const details = objectOf(counts.prompt_tokens_details ?? counts.input_tokens_details);
  const cacheRead = countOf(details.cached_tokens) ?? 0;
  const cacheWrite = countOf(details.cache_write_tokens) ?? 0;
  // Some servers leave reasoning out of the output count, and show it only in the total.
  const output = Math.max(
    countOf(counts.completion_tokens ?? counts.output_tokens) ?? 0,
    (countOf(counts.total_tokens) ?? 0) - input,
  );
  answer.usage = { input: Math.max(0, input - cacheRead - cacheWrite), cacheRead, cacheWrite, output };
  answer.counted = true;
}

function readChoice(choice: Json, answer: ApiAnswer): void {
  const message = objectOf(choice.message ?? choice.delta);
  const text = stringOf(message.content) || textOf(message.content);
  if (choice.index) answer.thought += text.length;
  else answer.text += text;
  answer.thought += stringOf(message.reasoning_content ?? message.reasoning).length;
  const calls = isObject(message.function_call) ? [{ function: message.function_call }] : message.tool_calls;
  for (const [place, call] of objectsOf(calls).entries()) {
    const key = JSON.stringify([choice.index, call.index ?? call.id ?? place]);
    const part = objectOf(call.function ?? call.custom);
    const tool = answer.tools.get(key) ?? { name: "", input: "" };
    const input = isObject(part.arguments) ? JSON.stringify(part.arguments) : stringOf(part.arguments ?? part.input);
    answer.tools.set(key, { name: tool.name || stringOf(part.name), input: tool.input + input });
  }
  if (stringOf(message.refusal)) answer.stop = "refusal";
  if (!choice.finish_reason) return;
  const before = answer.stop;
  setStop(answer, choice.finish_reason, stops);
  if (before === "refusal" || before === "truncated") answer.stop = before;
  answer.state = "whole";
}

function textOf(parts: unknown): string {
  return objectsOf(parts)
    .map((part) => stringOf(part.text))
    .join("");
}

function readCompletion(completion: Json, answer: ApiAnswer): void {
  answer.model = stringOf(completion.model) || answer.model;
  for (const choice of objectsOf(completion.choices)) readChoice(choice, answer);
  readUsage(objectOf(completion.usage), answer);
}

const chat: WireFormat = {
  body(body, answer) {
    readCompletion(body, answer);
    answer.state = objectsOf(body.choices).some(({ message }) => isObject(message)) ? "closed" : "partial";
  },
  event: readCompletion,
  done(answer) {
    // Some servers never give a `finish_reason`.
    if (answer.state === "whole" || answer.text || answer.tools.size > 0) answer.state = "closed";
  },
};

function readItem(item: Json, place: unknown, answer: ApiAnswer): void {
  const type = stringOf(item.type);
  if (!type.endsWith("_call")) return;
  const input = stringOf(item.arguments ?? item.input) || JSON.stringify(item.action ?? item.operation ?? {});
  answer.tools.set(place, { name: stringOf(item.name) || type.slice(0, -"_call".length), input });
}

function readResponse(response: Json, answer: ApiAnswer): void {
  answer.model = stringOf(response.model) || answer.model;
  if (response.status !== "completed" && response.status !== "incomplete") return;
  const items = objectsOf(response.output);
  const parts = items.filter(({ type }) => type === "message").flatMap(({ content }) => objectsOf(content));
  answer.text = textOf(parts) || answer.text;
  for (const [place, item] of items.entries()) readItem(item, place, answer);
  readUsage(objectOf(response.usage), answer);
  setStop(answer, objectOf(response.incomplete_details).reason ?? response.status, stops);
  if (parts.some(({ type }) => type === "refusal")) answer.stop = "refusal";
  answer.state = "closed";
}

const responses: WireFormat = {
  body: readResponse,
  event(event, answer) {
    if (event.type === "response.output_text.delta") answer.text += stringOf(event.delta);
    if (event.type === "response.output_item.done") readItem(objectOf(event.item), event.output_index, answer);
    readResponse(objectOf(event.response), answer);
  },
};

const embeddings: WireFormat = {
  body(body, answer) {
    answer.model = stringOf(body.model) || undefined;
    readUsage(objectOf(body.usage), answer);
    if (Array.isArray(body.data)) Object.assign(answer, { state: "closed", stop: "end" });
  },
};

function request(prompt: Prompt, model: string): Json {
  const { seed, schema, tools = [] } = prompt;
  const format = schema && {
    response_format: { type: "json_schema", json_schema: { schema, strict: true, name: "response" } },
  };
  return { model, ...format, seed, messages: messagesOf(prompt), ...(tools.length > 0 && { tools }) };
}

export const openai: ModelApi = {
  url: "https://api.openai.com/v1",
  addsVersion: false,
  keyVariable: "OPENAI_API_KEY",
  urlVariable: "OPENAI_BASE_URL",
  headers: (key): Record<string, string> => (key ? { authorization: `Bearer ${key}` } : {}),
  endpoints: {
    chat: {
      path: "/chat/completions",
      format: chat,
      fields: (parameters, body) => ({
        ...flatFields(parameters, "max_completion_tokens" in body ? "max_completion_tokens" : "max_tokens"),
        ...(body.stream === true && { stream_options: { ...objectOf(body.stream_options), include_usage: true } }),
      }),
      control: (content, _, rejected) => ({
        messages: [{ role: "user", content }],
        // Some of OpenAI's models reject `max_tokens`, and some other servers its newer name.
        ...("max_completion_tokens" in rejected && { max_completion_tokens: controlTokens }),
      }),
    },
    responses: {
      path: "/responses",
      format: responses,
      fields: (parameters) => flatFields(parameters, "max_output_tokens"),
      control: (input) => ({ input }),
    },
    embeddings: {
      path: "/embeddings",
      format: embeddings,
      fields: ({ extra }) => ({ ...extra }),
      control: (input) => ({ input }),
    },
  },
  promptEndpoint: "chat",
  request,
  // Compatible servers' discounts vary, so none is assumed.
  cacheRates: { read: 1, write: 1 },
};
