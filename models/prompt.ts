import type { JSONSchema7, LanguageModel } from "ai";
import type { ModelRequest } from "./attempt.ts";
import type { Call, Json } from "./call.ts";
import type { FrozenModel } from "./frozen.ts";
import { parseJson } from "./json.ts";

export interface Prompt {
  system?: string;
  prompt: string;
  /** Sent where the API takes one. */
  seed: number;
  /** The answer must be JSON of this shape. */
  schema?: JSONSchema7;
}

/** Anthropic's API requires a limit, and the SDK's own default changes with its version. */
const anthropicMaxTokens = 4096;

/**
 * The request for a prompt, as the `ai` SDK words it for this model. The SDK is stopped before it sends anything:
 * `Models.send` does that, so that these calls are retried and counted exactly as the gateway's are.
 */
export async function requestFor(
  model: FrozenModel,
  { system, prompt, seed, schema }: Prompt,
): Promise<Pick<ModelRequest, "model" | "endpoint" | "body" | "headers" | "imposed">> {
  let written: { body: Json; beta: string | null } | undefined;
  const fetch = async (_: unknown, init?: RequestInit): Promise<Response> => {
    written = { body: JSON.parse(String(init?.body)), beta: new Headers(init?.headers).get("anthropic-beta") };
    throw new Error("The request was only to be written.");
  };
  const [{ generateText, jsonSchema, Output }, language] = await Promise.all([import("ai"), sdkModel(model, fetch)]);
  const isAnthropic = model.api === "anthropic";
  const stopped = await generateText({
    model: language,
    system,
    prompt,
    maxRetries: 0,
    ...(isAnthropic ? { maxOutputTokens: anthropicMaxTokens } : { seed }),
    ...(schema && { output: Output.object({ schema: jsonSchema(schema) }) }),
  }).catch((error: unknown) => error);
  if (!written) throw stopped;
  return {
    model,
    endpoint: isAnthropic ? "messages" : "chat",
    body: written.body,
    headers: written.beta ? { "anthropic-beta": written.beta } : {},
    imposed: Object.keys(written.body).filter((name) => !["model", "messages", "system"].includes(name)),
  };
}

async function sdkModel({ api, name }: FrozenModel, fetch: typeof globalThis.fetch): Promise<LanguageModel> {
  const options = { fetch, baseURL: "http://unused.invalid", apiKey: "unused" };
  if (api === "anthropic") return (await import("@ai-sdk/anthropic")).createAnthropic(options)(name);
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  return createOpenAICompatible({ ...options, name: api, supportsStructuredOutputs: true })(name);
}

/** The answer to a prompt with a `schema`, or undefined if it is not JSON. Its shape is still to be checked. */
export function structuredAnswer(call: Call): unknown {
  // Models without structured output are asked through a tool.
  return call.toolCalls[0]?.input ?? parseJson(unfenced(call.text));
}

/** Takes off a Markdown code fence, but only one around the whole answer: one amid prose may be a quotation. */
function unfenced(text: string): string {
  return /^```(?:json)?(.*)```$/is.exec(text.trim())?.[1] ?? text;
}
