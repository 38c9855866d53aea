import { type Json, parseJson } from "../input/json.ts";
import type { ModelRequest } from "./attempt.ts";
import type { Call } from "./call.ts";
import type { FrozenModel } from "./frozen.ts";

export interface Prompt {
  system?: string;
  prompt: string;
  /** Sent where the API takes one. */
  seed: number;
  /** The answer must be JSON of this shape. */
  schema?: Json;
}

/** Anthropic's API requires a limit, and the SDK's own default changes with its version. */
const anthropicMaxTokens = 4096;

interface Worded {
  body: Json;
  headers: Record<string, string>;
}

/** The request for a prompt. `Models.send` sends it, so that it is retried and counted exactly as the gateway's are. */
export async function requestFor(
  model: FrozenModel,
  prompt: Prompt,
): Promise<Pick<ModelRequest, "model" | "endpoint" | "body" | "headers" | "imposed">> {
  const isAnthropic = model.api === "anthropic";
  const { body, headers } = isAnthropic ? await forAnthropic(model.name, prompt) : forOpenAi(model.name, prompt);
  const imposed = Object.keys(body).filter((name) => !["model", "messages", "system"].includes(name));
  return { model, endpoint: isAnthropic ? "messages" : "chat", body, headers, imposed };
}

function forOpenAi(model: string, { system, prompt, seed, schema }: Prompt): Worded {
  const format = schema && {
    response_format: { type: "json_schema", json_schema: { schema, strict: true, name: "response" } },
  };
  const messages = [...(system ? [{ role: "system", content: system }] : []), { role: "user", content: prompt }];
  return { body: { model, ...format, seed, messages }, headers: {} };
}

/** The SDK knows which models take a schema, and which must be asked through a tool. It is stopped before it sends. */
async function forAnthropic(model: string, { system, prompt, schema }: Prompt): Promise<Worded> {
  let worded: Worded | undefined;
  const fetch = async (_: unknown, init?: RequestInit): Promise<Response> => {
    const beta = new Headers(init?.headers).get("anthropic-beta");
    worded = { body: JSON.parse(String(init?.body)), headers: beta ? { "anthropic-beta": beta } : {} };
    throw new Error("The request was only to be worded.");
  };
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  const stopped = await createAnthropic({ fetch, baseURL: "http://unused.invalid", apiKey: "unused" })(model)
    .doGenerate({
      prompt: [
        ...(system ? [{ role: "system" as const, content: system }] : []),
        { role: "user", content: [{ type: "text", text: prompt }] },
      ],
      maxOutputTokens: anthropicMaxTokens,
      responseFormat: schema && { type: "json", schema },
    })
    .then(undefined, (error: unknown) => error);
  if (!worded) throw stopped;
  return worded;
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
