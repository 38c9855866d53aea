import { extname } from "node:path";
import { countOf, isObject, type Json, objectOf, objectsOf, parseJson, stringOf } from "../../input/json.ts";
import type { ModelParameters } from "../../lab/settings/models.ts";
import {
  type ChatMessage,
  type ChatPart,
  inlineImage,
  inTurns,
  isSystem,
  messagesOf,
  type Prompt,
  partsOf,
} from "../chat.ts";
import { textOf } from "../content.ts";
import { type ApiAnswer, setStop, type WireFormat, wholeIf } from "./answer.ts";
import type { ApiEndpoint, ModelApi } from "./api.ts";

/** Counts in a stream are running totals. The prompt's includes the cached tokens, and the answer's leaves out thinking. */
function readUsage(counts: Json, answer: ApiAnswer): void {
  const prompt = countOf(counts.promptTokenCount);
  if (prompt === undefined) return;
  const count = (name: string): number => countOf(counts[name]) ?? 0;
  const cacheRead = count("cachedContentTokenCount");
  const input = Math.max(0, prompt - cacheRead) + count("toolUsePromptTokenCount");
  answer.usage = { input, cacheRead, output: count("candidatesTokenCount") + count("thoughtsTokenCount") };
  answer.counted = answer.state !== "partial";
}

function readCandidate({ index, content, finishReason }: Json, answer: ApiAnswer): void {
  for (const { text, thought, functionCall: call } of objectsOf(objectOf(content).parts)) {
    if (index) answer.unread += stringOf(text).length;
    else answer[thought ? "thinking" : "text"] += stringOf(text);
    if (isObject(call))
      answer.tools.push({ place: index, name: stringOf(call.name), input: JSON.stringify(call.args ?? {}) });
  }
  if (!stringOf(finishReason) || finishReason === "FINISH_REASON_UNSPECIFIED") return;
  if (!index || !answer.stop) setStop(answer, finishReason);
  answer.state = "whole";
}

function readResponse(response: Json, answer: ApiAnswer): void {
  answer.model = stringOf(response.modelVersion) || answer.model;
  for (const candidate of objectsOf(response.candidates)) readCandidate(candidate, answer);
  const blocked = stringOf(objectOf(response.promptFeedback).blockReason);
  if (blocked) Object.assign(answer, { stop: "refusal", providerStop: blocked, state: "whole" });
  readUsage(objectOf(response.usageMetadata), answer);
}

/** A stream has no last event: it is whole once a candidate has a `finishReason`. */
const format: WireFormat = {
  body(body, answer) {
    readResponse(body, answer);
    if (answer.state === "whole") answer.state = "closed";
  },
  event: readResponse,
};

function fields({ extra = {}, temperature, top_p, max_tokens }: ModelParameters, body: Json): Json {
  const named = Object.entries({ temperature, topP: top_p, maxOutputTokens: max_tokens });
  const config = {
    ...Object.fromEntries(named.filter(([, value]) => value !== undefined)),
    ...objectOf(extra.generationConfig),
  };
  if (Object.keys(config).length === 0) return extra;
  // The API also reads names with underscores, under which a subject's value would otherwise stay.
  const underscored = Object.keys(config).map((name) => [name.replace(/[A-Z]/g, "_$&").toLowerCase(), null]);
  const generationConfig = { ...objectOf(body.generation_config), ...Object.fromEntries(underscored), ...config };
  return { ...extra, generationConfig, generation_config: null };
}

const imageTypes: Record<string, string> = { ".png": "png", ".webp": "webp", ".gif": "gif", ".heic": "heic" };

function partOf(part: ChatPart): Json {
  if (part.type === "text") return { text: part.text };
  const { url } = part.image_url;
  const image = inlineImage(url);
  if (image) return { inlineData: { mimeType: image.mediaType, data: image.data } };
  const type = imageTypes[extname(url.replace(/[?#].*/s, "")).toLowerCase()] ?? "jpeg";
  return { fileData: { fileUri: url, mimeType: `image/${type}` } };
}

/** Gemini rejects an earlier tool call that it did not sign, unless the call has this in place of a signature. */
const unsigned = "skip_thought_signature_validator";

/** A tool's result goes by the tool's name, which `names` keeps for each call's id. */
function turnOf(message: ChatMessage, names: Map<string, string>): { role: string; parts: Json[] } {
  const parts = partsOf(message);
  if (message.role === "tool") {
    const functionResponse = { name: names.get(message.tool_call_id) ?? "", response: { output: textOf(parts) } };
    return { role: "user", parts: [{ functionResponse }, ...parts.filter(({ type }) => type !== "text").map(partOf)] };
  }
  if (message.role !== "assistant") return { role: "user", parts: parts.map(partOf) };
  const calls = (message.tool_calls ?? []).map(({ id, function: { name, arguments: input } }) => {
    names.set(id, name);
    return { functionCall: { name, args: objectOf(parseJson(input)) }, thoughtSignature: unsigned };
  });
  return { role: "model", parts: [...parts.map(partOf), ...calls] };
}

function request(prompt: Prompt): Json {
  const { seed, schema, tools = [] } = prompt;
  const all = messagesOf(prompt);
  const system = all.filter(isSystem).flatMap(partsOf).map(partOf);
  const names = new Map<string, string>();
  const functionDeclarations = tools.map(({ function: { name, description, parameters } }) => ({
    name,
    ...(description && { description }),
    ...(parameters && { parametersJsonSchema: parameters }),
  }));
  return {
    ...(system.length > 0 && { systemInstruction: { parts: system } }),
    contents: inTurns(all.filter((message) => !isSystem(message)).map((message) => turnOf(message, names))),
    ...(tools.length > 0 && { tools: [{ functionDeclarations }] }),
    generationConfig: {
      // The seed must fit a signed 32-bit integer.
      ...(seed !== undefined && { seed: seed | 0 }),
      ...(schema && { responseMimeType: "application/json", responseJsonSchema: schema }),
    },
  };
}

const generate: ApiEndpoint = {
  path: "/models/{model}:generateContent",
  format,
  fields,
  control: (text) => ({ contents: [{ role: "user", parts: [{ text }] }] }),
};

const embedded = wholeIf(({ embedding, embeddings }) => isObject(embedding) || Array.isArray(embeddings));

const statuses: Record<number, string> = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  413: "INVALID_ARGUMENT",
  429: "RESOURCE_EXHAUSTED",
};

export const gemini: ModelApi = {
  url: "https://generativelanguage.googleapis.com/v1beta",
  addsVersion: true,
  keyVariable: "GEMINI_API_KEY",
  urlVariable: "GOOGLE_GEMINI_BASE_URL",
  headers: (key): Record<string, string> => (key ? { "x-goog-api-key": key } : {}),
  endpoints: {
    generate,
    "stream-generate": { ...generate, path: "/models/{model}:streamGenerateContent?alt=sse" },
    "count-tokens": {
      path: "/models/{model}:countTokens",
      format: wholeIf((body) => countOf(body.totalTokens) !== undefined),
    },
    embed: {
      path: "/models/{model}:embedContent",
      format: embedded,
      control: (text) => ({ content: { parts: [{ text }] } }),
    },
    "batch-embed": {
      path: "/models/{model}:batchEmbedContents",
      format: embedded,
      control: (text, _, { requests }) => ({
        requests: [{ model: objectsOf(requests)[0]?.model, content: { parts: [{ text }] } }],
      }),
    },
  },
  promptEndpoint: "generate",
  request,
  error: (code, message) => ({ error: { code, message, status: statuses[code] ?? "UNAVAILABLE" } }),
  cacheRates: { read: 1, write: 1 },
};
