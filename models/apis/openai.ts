import { countOf } from "../../input/json.ts";
import { wholeIf } from "./answer.ts";
import { type ApiEndpoint, type ModelApi, typedError } from "./api.ts";
import { chat, chatRequest } from "./openai-chat.ts";
import { compact, responses, responsesRequest } from "./openai-responses.ts";
import { readUsage } from "./openai-usage.ts";

export function isAzure({ hostname, searchParams }: URL): boolean {
  return /\.(azure\.(com|us|cn)|azure-api\.net)$/.test(hostname) || searchParams.has("api-version");
}

const embeddings: ApiEndpoint = {
  path: "/embeddings",
  format: {
    body(body, answer) {
      readUsage(body, answer);
      if (Array.isArray(body.data)) Object.assign(answer, { state: "closed", stop: "end" });
    },
  },
  fields: ({ extra }) => ({ ...extra }),
  control: (input) => ({ input }),
};

const countTokens: ApiEndpoint = {
  path: "/responses/input_tokens",
  format: wholeIf((body) => countOf(body.input_tokens) !== undefined),
};

export const openai: ModelApi = {
  url: "https://api.openai.com/v1",
  addsVersion: false,
  keyVariable: "OPENAI_API_KEY",
  urlVariable: "OPENAI_BASE_URL",
  headers(key, url): Record<string, string> {
    if (!key) return {};
    // Azure takes a key in a header of its own, and only a Microsoft Entra token, which is a JWT, as a bearer.
    return isAzure(url) && !key.startsWith("eyJ") ? { "api-key": key } : { authorization: `Bearer ${key}` };
  },
  endpoints: { chat, responses, compact, "count-tokens": countTokens, embeddings },
  promptEndpoint: "chat",
  request: chatRequest,
  error: typedError,
  // Compatible servers' discounts vary, so none is assumed.
  cacheRates: { read: 1, write: 1 },
};

/** The same server, with the lab's own prompts sent to the Responses API. */
export const openaiResponses: ModelApi = { ...openai, promptEndpoint: "responses", request: responsesRequest };
