import { countOf, type Json, objectOf } from "../input/json.ts";
import type { ModelRequest } from "./attempt.ts";

const text = "Say OK.";
const maxTokens = 1024;

/** The least that a working provider must accept: the model's frozen parameters, and nothing of the caller's. */
export function controlFor(request: ModelRequest): ModelRequest {
  const { role, model, signal } = request;
  // A server that works may be unable to count tokens.
  const endpoint = request.endpoint === "count-tokens" ? "messages" : request.endpoint;
  return { role, model, signal, endpoint, body: bodyFor(request) };
}

function bodyFor({ model, endpoint, body }: ModelRequest): Json {
  if (endpoint === "responses" || endpoint === "embeddings") return { input: text };
  const messages = [{ role: "user", content: text }];
  // Some of OpenAI's models reject `max_tokens`, and some other servers its newer name.
  if (endpoint === "chat")
    return { messages, ...("max_completion_tokens" in body && { max_completion_tokens: maxTokens }) };
  // Anthropic requires a limit, above any budget for thinking.
  const thinking = countOf(objectOf(model.parameters.extra?.thinking).budget_tokens) ?? 0;
  return { messages, max_tokens: thinking + maxTokens };
}
