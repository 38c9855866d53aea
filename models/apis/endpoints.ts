import type { Json } from "../../input/json.ts";
import type { ModelSettings } from "../../lab/settings/models.ts";
import type { Endpoint } from "../call.ts";
import type { FrozenModel } from "../frozen.ts";
import type { WireFormat } from "./answer.ts";
import { countTokens, messages } from "./anthropic.ts";
import { chat, embeddings, responses } from "./openai.ts";

/** `path` follows `/v1`. */
export const endpoints: Record<Endpoint, { api: ModelSettings["api"]; path: string; format: WireFormat }> = {
  messages: { api: "anthropic", path: "/messages", format: messages },
  "count-tokens": { api: "anthropic", path: "/messages/count_tokens", format: countTokens },
  chat: { api: "openai", path: "/chat/completions", format: chat },
  responses: { api: "openai", path: "/responses", format: responses },
  embeddings: { api: "openai", path: "/embeddings", format: embeddings },
};

/** Anthropic's address is written with `/v1` as often as without. */
export function addressOf({ api, url }: ModelSettings, endpoint: Endpoint): string {
  const base = (url ?? `https://api.${api}.com/v1`).replace(/\/+$/, "");
  return `${api === "anthropic" ? base.replace(/(\/v1)?$/, "/v1") : base}${endpoints[endpoint].path}`;
}

export function headersOf(api: ModelSettings["api"], key: string | undefined): Record<string, string> {
  if (api === "anthropic") return { "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }) };
  return key ? { authorization: `Bearer ${key}` } : {};
}

/** The fields that a model's parameters set in this request. Null takes a field out. */
export function frozenFields({ parameters }: FrozenModel, endpoint: Endpoint, body: Json): Json {
  if (endpoint === "count-tokens") return {};
  const { extra, max_tokens, ...sampling } = parameters;
  if (endpoint === "embeddings") return { ...extra };
  const chatField = "max_completion_tokens" in body ? "max_completion_tokens" : "max_tokens";
  const field = endpoint === "responses" ? "max_output_tokens" : chatField;
  return { ...sampling, ...(max_tokens !== undefined && { [field]: max_tokens }), ...extra };
}
